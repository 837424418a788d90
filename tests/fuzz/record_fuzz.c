/* The input is a run.json, a form feed, and a results.jsonl. */
#include "clusrun/model/summary.h"
#include "clusrun/record/results_file.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever opens has safe file names, can be shown, and opens again once written. */
static void use(const struct manifest_file *manifest, const struct results_file *results)
{
    for (size_t rank = 0; rank < manifest->manifest.node_count; rank++)
        if (strchr(manifest->stems.items[rank], '/') || manifest->stems.items[rank][0] == '.')
            abort();

    struct buffer text = {0};
    summary_add(&text, results->tally, false);
    summary_add_rows(&text, results->tally);
    if (strchr(text.data, '\x1b'))
        abort();

    struct error err;
    struct manifest_file again;
    buffer_truncate(&text, 0);
    manifest_file_write(&text, &manifest->manifest, manifest->manifest.outputdir, 1, FOR_OWNER);
    if (!manifest_file_parse(&again, text.data, text.size, &err) ||
        strcmp(again.manifest.title, manifest->manifest.title) != 0)
        abort();
    manifest_file_release(&again);
    buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    const char *gap = memchr(text, '\f', size);
    size_t first = gap ? (size_t)(gap - text) : size;
    size_t second = gap ? first + 1 : size;

    struct error err;
    struct manifest_file manifest;
    struct results_file results = {0};
    if (manifest_file_parse(&manifest, text, first, &err) &&
        results_file_parse(&results, &manifest, text + second, size - second, &err))
        use(&manifest, &results);
    results_file_release(&results);
    manifest_file_release(&manifest);
    return 0;
}
