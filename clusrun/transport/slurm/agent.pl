# The agent (agent.h) for a node that has perl: one process, which starts only the commands.
# It loads no module, since a node may have none and each would slow the launch.
# agent.c leaves out indentation and lines that are comments.
my ($window, $beat, $mark, $perl_options) = @ARGV;
$mark = "\1$mark\2";
my $task = $ENV{SLURM_PROCID};
my $mine = qr/^\S*,(?:$task|all),\S* (.) (\d+) (\d+)([^;\n]*);(.*)\n/m;
my ($orders, $reports, @patterns) = ('', '');
# Channels by number, and by process id until they exit. In each, `in`, `o` and `e` are the pipes
# that are still open, `input` waits for `in`, and `debts` counts requests for credit not yet met.
my (%channels, %running);
my ($WNOHANG, $PIPE_BUF, $MOST_READ) = (1, 4096, 1 << 20);
delete $ENV{LC_ALL};
$ENV{PERL5OPT} = $perl_options if length $perl_options;
# So that `pgrep perl` and `pkill perl` on the node do not mean the agent.
if (open my $name, '>', '/proc/self/comm') { syswrite $name, 'clusrun-agent' }
binmode $_ for *STDIN, *STDOUT;

# Slurm's socket holds a small write for 40 ms if it follows another (Nagle's algorithm). So a report
# waits for others to join it: for these seconds by its kind, and otherwise not at all.
my %delays = (k => .02, s => .02, d => .02, '.' => .002);
my $delay;

sub report {
    $reports .= "~@_\n";
    my $most = length $reports < $PIPE_BUF && $delays{$_[0]} || 0;
    $delay = $most unless defined $delay && $delay < $most;
}

sub send_reports {
    undef $delay;
    while (length $reports) {
        # A signal may interrupt the write, with EINTR.
        my $size = syswrite STDOUT, $reports;
        exit 1 unless $size || $! == 4;
        substr $reports, 0, $size, '';
    }
}

# See enum agent_escape.
sub escape {
    my $text = shift;
    $text =~ s/\xf5/\xf50/g;
    $text =~ s/\xf6/\xf51/g;
    $text =~ s/\xf7/\xf52/g;
    return $text =~ tr/\n\0/\xf6\xf7/r;
}

# Perl has uudecode built in, which is base64 in other letters and with a length before each line.
sub decode {
    my $text = shift;
    $text =~ tr|A-Za-z0-9+/=|`!-_|d;
    my @lines = map { chr(32 + int(length($_) * 3 / 4)) . "$_\n" } unpack '(a84)*', $text;
    return unpack 'u', join '', @lines;
}

sub report_piece {
    my ($channel, $stream, $text) = (@_[0, 1], escape($_[2]));
    my $start = "~\u$stream $channel->{id} ";
    # Slurm scans the first line of each 1,024 bytes twice, and writes each line by itself. Three
    # lines to those bytes keep both costs low.
    $reports .= $start . join("\n$start", unpack '(a330)*', $text) . "\n";
    report '.', $channel->{id}, $stream, length $text;
    # Asking at half the window lets the credit come while the other half is sent.
    return if ($channel->{spent} += length $text) < $window / 2;
    report 'm', $channel->{id};
    $channel->{spent} = 0;
    $channel->{debts}++;
}

# Only for a stream that is readable. Returns the bytes read, or 0 at its end.
sub pass_output {
    my ($channel, $stream) = @_;
    my $size = sysread $channel->{$stream}, my ($bytes), $MOST_READ;
    report 'f', $channel->{id}, 'its output could not be passed on' unless defined $size;
    report_piece $channel, $stream, $bytes if $size;
    return $size if $size;
    delete $channel->{$stream};
    report 'z', $channel->{id}, $stream if $channel->{has_exited};
    return 0;
}

# Only for a pipe that is writable, and so takes this much at once. A command may stop reading.
sub pass_input {
    my $channel = shift;
    my $size = syswrite $channel->{in}, $channel->{input}, $PIPE_BUF;
    return delete $channel->{in} unless $size;
    substr $channel->{input}, 0, $size, '';
    return if length $channel->{input};
    report 'd', $channel->{id};
    # The next write of a long input waits for this report.
    $delay = 0 if $channel->{write_size} > $PIPE_BUF;
}

sub is_readable {
    vec(my $set = '', fileno $_[0], 1) = 1;
    my $count;
    1 while ($count = select my $ready = $set, undef, undef, 0) < 0;
    return $count;
}

sub report_exit {
    my ($channel, $status) = @_;
    my $signal = $status & 127;
    report 'x', $channel->{id}, $status >> 8 unless $signal;
    report 'g', $channel->{id}, split ' ', `kill -l $signal;` if $signal;
    for my $stream ('o', 'e') {
        # What the command itself wrote is in the pipe by now, and goes even without credit.
        # No pipe holds more than is read here, so the rest would be a background process's.
        my $left = $MOST_READ;
        while ($left >= 0 && $channel->{$stream} && is_readable $channel->{$stream}) {
            $left -= pass_output $channel, $stream;
        }
        report_piece $channel, $stream, $mark;
        report 'z', $channel->{id}, $stream unless $channel->{$stream};
    }
    $channel->{has_exited} = 1;
}

sub start {
    my ($id, $takes_input, $slot, @edits) = @_;
    my ($pattern, $text, $at) = ($patterns[$slot], '', 0);
    for (@edits) {
        my ($keep, $drop, $add) = split /:/, $_, 3;
        $text .= substr($pattern, $at, $keep) . $add;
        $at += $keep + $drop;
    }
    $text .= substr $pattern, $at;
    my $channel = {id => $id, input => '', input_ended => !$takes_input};
    my ($in, $out, $err);
    pipe($in, $channel->{in}) && pipe($channel->{o}, $out) && pipe($channel->{e}, $err) or return 0;
    binmode $_ for @$channel{'in', 'o', 'e'};
    my $pid = fork // return 0;
    if (!$pid) {
        open(STDIN, '<&', $in) && open(STDOUT, '>&', $out) && open(STDERR, '>&', $err) &&
            exec 'setsid', $ENV{SHELL}, '-c', $text;
        syswrite $err, "cannot start the command: $!\n";
        exit 126;
    }
    $channels{$id} = $running{$pid} = $channel;
    report 's', $id;
    return 1;
}

sub obey {
    my ($verb, $id, $size, $words, $data) = @_;
    exit 1 if length $data != $size;
    return $patterns[$id] = $data =~ s/\\0(...)/chr oct $1/ger if $verb eq 'p';
    my $channel = $channels{$id} // {};
    if ($verb eq 'o' && !start $id, split ' ', $words) {
        report 'f', $id, 'the node is out of processes or descriptors';
    }
    @$channel{'input', 'write_size'} = (decode($data), $size) if $verb eq 'w';
    $channel->{debts}-- if $verb eq 'm';
    $channel->{input_ended} = 1 if $verb eq 'e' || $verb eq 'c';
    $channel->{is_closed} = 1 if $verb eq 'c';
    report 'k', 0;
}

sub read_orders {
    sysread STDIN, my ($bytes), 65536 or exit 0;
    my $whole = rindex($bytes, "\n") + 1;
    return $orders .= $bytes unless $whole;
    my $lines = $orders . substr $bytes, 0, $whole;
    $orders = substr $bytes, $whole;
    obey $1, $2, $3, $4, $5 while $lines =~ /$mine/g;
}

# Closes what the channel is done with. A closed one gets no credit, so its output ends there.
sub tidy {
    my $channel = shift;
    delete $channel->{in} if $channel->{input_ended} && !length $channel->{input};
    delete @$channel{'o', 'e'} if $channel->{is_closed} && $channel->{debts} > 1;
    delete $channels{$channel->{id}} unless grep $_, @$channel{'in', 'o', 'e'};
}

# A command does not inherit a handler, as it would an ignored signal.
$SIG{PIPE} = sub { };
pipe my $exits, my $exit_writer or exit 1;
binmode $_ for $exits, $exit_writer;
my $has_exits;
$SIG{CHLD} = sub { syswrite $exit_writer, 'x' unless $has_exits++ };
report 'h', $task, $ENV{SLURMD_NODENAME};
for (my $last_beat = time; ; ) {
    my ($readable, $writable) = ('', '');
    vec($readable, $_, 1) = 1 for 0, fileno $exits;
    tidy $channels{$_} for keys %channels;
    for my $channel (values %channels) {
        vec($writable, fileno $channel->{in}, 1) = 1 if $channel->{in} && length $channel->{input};
        next if $channel->{debts} > 1;
        vec($readable, fileno $_, 1) = 1 for grep $_, @$channel{'o', 'e'};
    }
    if (abs(time - $last_beat) >= $beat) {
        report 'b', 0;
        $last_beat = time;
    }
    send_reports if defined $delay && $delay <= 0;
    # Perl puts off the handler of a signal that comes just before select, so that wait is short.
    my ($count, $left) = select $readable, $writable, undef, $delay // (%running ? 1 : $beat / 2);
    $delay &&= $count && $left;
    next if $count < 0;
    for my $channel (values %channels) {
        pass_input $channel if $channel->{in} && vec $writable, fileno $channel->{in}, 1;
        for my $stream (grep $channel->{$_}, 'o', 'e') {
            pass_output $channel, $stream if vec $readable, fileno $channel->{$stream}, 1;
        }
    }
    if (vec $readable, fileno $exits, 1) {
        sysread $exits, my ($byte), 1;
        $has_exits = 0;
    }
    while ((my $pid = waitpid -1, $WNOHANG) > 0) {
        report_exit delete $running{$pid}, $? if $running{$pid};
    }
    read_orders if vec $readable, 0, 1;
}
