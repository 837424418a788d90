# The page of `report --format html`, in a real browser.
# shellcheck disable=SC2016 # the nodes expand these
export APT_PACKAGES="chromium fonts-dejavu-core"
export DNF_PACKAGES="chromium"
export TIME_LIMIT=600

# browse [OPTION...] <<STEPS: runs the JavaScript on the report of `out`, and leaves what it says in `said`.
browse() {
    local options=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
        --disable-background-networking --disable-component-update --no-proxy-server
        --host-resolver-rules='MAP * ~NOTFOUND' --allow-file-access-from-files
        --enable-logging=stderr --user-data-dir="$SCRATCH/profile")
    ((EUID)) || options+=(--no-sandbox)
    printf 'function steps() {\n%s\n}\n' "$(cat)" >steps.js
    run clusrun report --format html out "$@"
    assert test "$STATUS" -le 1
    mv "$OUT" page.html
    cp "$TOP/tests/e2e/full/browser/driver.html" .
    run "$(command -v chromium || command -v chromium-browser)" "${options[@]}" --dump-dom \
        "file://$SCRATCH/driver.html"
    # A script's error, and any attempt to fetch something, would be on the console.
    grep CONSOLE "$ERR" >console || true
    assert_file console
    sed -n 's/^\(.*<pre id="said">\)\?said //p' "$OUT" >said
}

test_the_map_the_plot_and_the_filter_agree() {
    run clusrun -w 'm[1-12],dead' -q -d out 'case $CLUSRUN_NODE in
        m1) printf "kernel 5\ndriver\n";; m[23]) echo broken >&2; exit 3;; m4) sleep 2; kill $$;;
        *) printf "kernel 6\ndriver\n";; esac'
    browse <<'END'
        say(all("#map i").map((cell) => `${cell.textContent}:${cell.className}`).slice(0, 5));
        say(new Set(all("#map i").map(colorOf)).size, "colours");
        say(texts("#controls button"));
        say(texts(".group h3"));
        say(texts("mark"));
        say(isPlotted("ok"), isPlotted("failed"), isPlotted("signaled"), texts("#slowest").includes("m4"));
        for (const text of ["m1", "m[2-4,12],dead", "M1*", "BROKEN", "refused", "((["]) {
            filter(text);
            say(text, texts("#map i:not(.out)"), visible(".group").length);
        }
        filter("");
        chip("failed");
        say(texts("#matches"), isPlotted("ok"), isPlotted("failed"));
        chip("failed");
        all("#map i")[3].click();
        say(visible(".group").map((group) => group.textContent));
END
    assert_file said 'm1:odd,m2:failed,m3:failed,m4:signaled,m5:ok' '5 colours' \
        '8 ok|1 ok, other output|2 failed|1 signaled|1 unreachable' \
        'm[5-12] (8)|m[2-3] (2): failed, exit 3|m1 (1)|m4 (1): signaled, signal TERM; no output|dead (1): unreachable' \
        'kernel 5' 'true true true true' 'm1 m1 1' 'm[2-4,12],dead m2|m3|m4|m12|dead 4' \
        'M1* m1|m10|m11|m12 2' 'BROKEN m2|m3 1' 'refused dead 1' '(([  0' '2 of 13 false true' \
        'm4 (1): signaled, signal TERM; no output'
}

test_text_from_nodes_and_the_record_stays_text() {
    printf '\n</pre></script><i id="planted">&lt;</i><!--\t"%s\n' "'" >markup
    run clusrun -w 'n[1-3]' -q -d out "test \$TEST_NODE = n3 && cat $SCRATCH/markup # </code><i id=planted>"
    jq -c 'if .error == null and .node == "n1" then .error = "</script><!--<script><i id=planted>" else . end' \
        out/results.jsonl >edited
    cat edited >out/results.jsonl
    browse <<END
        say(all("#planted").length, all("script").length, all("#map i").length);
        say(encodeURIComponent(texts("pre.stdout")) === $(jq -Rs @uri markup).replace(/%(2[1789A])/g, unescape));
        say(texts("h1").endsWith("# </code><i id=planted>"));
        all("#map i")[0].dispatchEvent(new Event("mouseover", {bubbles: true}));
        say(texts("#pointed").startsWith("n1: failed, </script><!--<script><i id=planted>"));
END
    assert_file said '0 2 3' true true true
}

test_two_runs_are_compared() {
    echo 'echo kernel; echo old; test $CLUSRUN_NODE != n4' >night
    run clusrun -w 'n[1-7],dead' -q -d out ". $SCRATCH/night"
    echo 'echo kernel; case $CLUSRUN_NODE in n[23]) echo "</ins></pre><i id=planted>";;
        n5) echo old; echo broken >&2; exit 3;; n6) seq 100000;; *) echo old;; esac' >night
    run clusrun -w 'n[1-6,8],dead' -q -d out ". $SCRATCH/night"
    browse --since out <<'END'
        say(all("#map i").map((cell) => `${cell.textContent}:${cell.className}`));
        say(new Set(all("#map i").map(colorOf)).size, "colours");
        say(texts("#controls button"));
        say(texts(".group h3"));
        filter("n2");
        say(all("#planted").length, texts(".group:not([hidden]) :is(del, ins)") === "-old\n|+</ins></pre><i id=planted>\n");
        filter("n6");
        say(/\d+ more bytes are left out/.test(visible(".group")[0].textContent));
        filter("BROKEN");
        say(texts("#map i:not(.out)"));
        filter("");
        chip("mended");
        say(texts("#matches"), visible(".group").length);
END
    assert_file said \
        'n1:same,n2:changed,n3:changed,n4:mended,n5:failing,n6:changed,n8:added,dead:still,n7:gone' \
        '7 colours' '1 newly failing|1 mended|3 changed|1 only now|1 only before|1 unchanged|1 still not ok' \
        'n5 (1) newly failing: ok → failed, exit 3|n4 (1) mended: failed, exit 1 → ok|n[2-3] (2) changed: ok|n6 (1) changed: ok|n8 (1) only now: ok|n7 (1) only before: ok|n1 (1) unchanged: ok|dead (1) unchanged: unreachable' \
        '0 true' true n5 '1 of 9 1'
}

test_10000_nodes_that_all_differ() {
    run clusrun -R local -w n1 -q -d out true
    # Making the record takes a moment, and running the nodes would take a minute.
    jq '.nodes = [range(1; 10001) | {name: "n\(.)", attributes: {}}]' out/run.json >edited
    cat edited >out/run.json
    perl -e 'for my $n (1 .. 10000) {
        my $text = join "", map "line $_ of node $n.\n", 1 .. ($n == 7 ? 500000 : 100);
        open my $file, ">", "out/n$n.out" or die; print $file $text;
        print qq({"node":"n$n","state":"running"}\n);
        printf qq({"node":"n$n","state":"%s","exit":%d,"seconds":%.3f,"started":"2026-01-31T00:00:00.000Z",)
            . qq("stdout_bytes":%d,"stderr_bytes":0}\n),
            $n % 97 ? ("ok", 0) : ("failed", 1), $n == 4242 ? 9 : 1 + $n * 7 % 100 / 100, length $text;
    }' >out/results.jsonl
    rm -r "$XDG_STATE_HOME/clusrun"
    browse <<'END'
        say(visible("#map i").length, all("#map")[0].offsetHeight < 600, visible(".group").length);
        say(texts("#slowest button:first-of-type"), texts("#more"));
        all("#more")[0].click();
        say(visible(".group").length);
        filter("line 100 of node 9999.");
        say(visible(".group").map((group) => group.firstChild.textContent));
        filter("n7");
        say(/^n7 \(1\)line 1 of.*\d+ bytes are left out.*line 500000 of node 7.\n$/s.test(visible(".group")[0].textContent));
        filter("n[1-1000]");
        chip("failed");
        say(texts("#matches"));
END
    assert_file said '10000 true 100' 'n4242 9 s Show more (9,900 outputs left)' 200 'n9999 (1)' true \
        '10 of 10,000'
    assert test "$(wc -c <page.html)" -lt 12000000
}

test_steps_are_shown_and_their_names_stay_text() {
    cat >book.yaml <<'END'
steps:
  - {name: drain, local: echo drained}
  - {name: '</pre><i id=planted>', run: 'echo new; test $TEST_NODE = n1'}
  - {name: undrain, local: 'true'}
END
    run clusrun -w 'n[1-3]' -q -d out --runbook book.yaml
    browse <<'END'
        const named = (text) => text.replace("</pre><i id=planted>", "NAME");
        say(all("#planted").length, named(texts("#steps td")));
        say(named(all("pre.stdout")[0].textContent).split("\n"));
        filter("part-way");
        say(texts("#map i:not(.out)"), texts("#summary").includes("part-way    n[2-3]: done: drain;"));
END
    assert_file said '0 drain|3 of 3||NAME|1 of 3|n[2-3]|undrain|1 of 3|' \
        '== drain ==,drained,== NAME ==,new,' 'n2|n3 true'
}
