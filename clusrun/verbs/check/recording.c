#include "clusrun/verbs/check/recording.h"

#include "clusrun/record/extra_files.h"
#include "clusrun/record/series.h"
#include "clusrun/verbs/check/report.h"
#include "clusrun/verbs/check/verdict.h"

bool recording_open(struct run *run, const struct since *since, struct error *err)
{
    const struct manifest *manifest = run_manifest(run);
    const char *directory = run_directory(run);
    struct strlist earlier = manifest->name ? series_list(manifest->name) : (struct strlist){0};
    bool ok = (!directory || extra_files_check_room(directory, manifest->verb, err)) &&
              run_open_record(run, err) == STATUS_OK &&
              (!manifest->name || series_add(run_record(run), manifest, &earlier,
                                             since ? since_run_id(since) : NULL, err));
    strlist_free(&earlier);
    return ok;
}

static bool add_node(struct sink sink, const struct matrix *matrix, size_t rank, struct error *err)
{
    const struct result *ending = matrix_result(matrix, rank);
    struct task task = {
        .node = tally_node(matrix_tally(matrix), rank), .rank = rank, .round = ending->round};
    struct check_verdict verdict =
        verdict_of(matrix_suite(matrix), matrix_row(matrix, rank), ending);
    const struct buffer *lines = &verdict.lines;
    bool ok =
        result_was_never_sent(ending) ||
        (sink_start(sink, &task, ending->transport, err) &&
         (!lines->size || sink_output(sink, &task, STREAM_OUT, lines->data, lines->size, err)));
    ok = ok && sink_end(sink, &task, &verdict.result, err);
    verdict_release(&verdict);
    return ok;
}

static bool add_findings(struct run *run, const struct matrix *matrix, struct error *err)
{
    struct record *record = run_record(run);
    struct buffer text = {0};
    report_json_lines(&text, matrix);
    bool ok =
        record_add_file(record, COPY_HISTORY, FINDINGS_FILE, &text, err) &&
        (!run_directory(run) || record_add_file(record, COPY_DIRECTORY, FINDINGS_FILE, &text, err));
    buffer_free(&text);
    return ok;
}

bool recording_add_round(struct run *run, const struct matrix *matrix, bool is_whole,
                         struct error *err)
{
    struct sink sink = record_sink(run_record(run));
    bool ok = true;
    for (size_t rank = 0; ok && rank < matrix_size(matrix); rank++)
        ok = add_node(sink, matrix, rank, err);
    return ok && sink_flush(sink, err) && (!is_whole || add_findings(run, matrix, err)) &&
           sink_finish(sink, matrix_tally(matrix), err);
}
