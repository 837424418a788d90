#include "clusrun/verbs/usage/sheet.h"

#include "clusrun/model/json.h"
#include "common/columns.h"
#include "common/visible.h"

#include <ctype.h>
#include <string.h>

static const char *const keys[SHEET_FIGURES] = {"core_seconds", "gpu_seconds", "charge"};
static const char *const headings[SHEET_FIGURES] = {"CORE-SECONDS", "GPU-SECONDS", "CHARGE"};

/* Characters before and from the point, so that the points of a column line up. */
struct figure_column {
    int whole;
    int fraction;
};

static int larger(int first, int second)
{
    return first > second ? first : second;
}

static struct figure_column measure(const struct sheet *sheet, size_t figure)
{
    struct figure_column column = {0};
    for (size_t i = 0; i <= sheet->count; i++) {
        const char *text = sheet->rows[i].figures[figure];
        int whole = (int)strcspn(text, ".");
        column.whole = larger(column.whole, whole);
        column.fraction = larger(column.fraction, (int)strlen(text) - whole);
    }
    column.whole = larger(column.whole, (int)strlen(headings[figure]) - column.fraction);
    return column;
}

static void add_table_row(struct buffer *out, const struct sheet_row *row,
                          const struct figure_column *columns)
{
    for (size_t figure = 0; figure < SHEET_FIGURES; figure++) {
        const char *text = row->figures[figure];
        int whole = (int)strcspn(text, ".");
        int fraction = figure + 1 < SHEET_FIGURES ? columns[figure].fraction : 0;
        buffer_format(out, "  %*.*s%-*s", columns[figure].whole, whole, text, fraction,
                      text + whole);
    }
    buffer_add_byte(out, '\n');
}

static void write_table(const struct sheet *sheet, struct buffer *out)
{
    struct strlist names = {0};
    int width = 0;
    for (size_t i = 0; i <= sheet->count; i++) {
        const char *name = sheet->rows[i].name;
        struct buffer shown = {0};
        visible_text(&shown, i == sheet->count ? "total" : name ? name : "-");
        width = larger(width, columns_width(buffer_text(&shown)));
        strlist_adopt(&names, buffer_take(&shown));
    }
    for (const char *letter = sheet->by; *letter; letter++)
        buffer_add_byte(out, (char)toupper((unsigned char)*letter));
    buffer_format(out, "%*s", width - columns_width(sheet->by), "");
    struct figure_column columns[SHEET_FIGURES];
    for (size_t figure = 0; figure < SHEET_FIGURES; figure++) {
        columns[figure] = measure(sheet, figure);
        buffer_format(out, "  %*s", columns[figure].whole + columns[figure].fraction,
                      headings[figure]);
    }
    buffer_add_byte(out, '\n');
    for (size_t i = 0; i <= sheet->count; i++) {
        buffer_format(out, "%s%*s", names.items[i], width - columns_width(names.items[i]), "");
        add_table_row(out, &sheet->rows[i], columns);
    }
    strlist_free(&names);
}

/* An apostrophe keeps a spreadsheet from taking the text for a formula. */
static void add_cell(struct buffer *out, const char *text)
{
    struct buffer shown = {0};
    visible_text(&shown, text);
    text = buffer_text(&shown);
    char first = text[strspn(text, " \t")];
    bool is_formula = first && strchr("=+-@", first);
    bool is_quoted = is_formula || strpbrk(text, "\",;\t");
    buffer_format(out, "%s%s", is_quoted ? "\"" : "", is_formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            buffer_add_byte(out, '"');
        buffer_add_byte(out, *text);
    }
    buffer_add_text(out, is_quoted ? "\"" : "");
    buffer_free(&shown);
}

static void write_csv(const struct sheet *sheet, struct buffer *out)
{
    buffer_format(out, "%s,%s,%s,%s\n", sheet->by, keys[0], keys[1], keys[2]);
    for (size_t i = 0; i < sheet->count; i++) {
        const struct sheet_row *row = &sheet->rows[i];
        add_cell(out, row->name ? row->name : "");
        buffer_format(out, ",%s,%s,%s\n", row->figures[0], row->figures[1], row->figures[2]);
    }
}

/* The figures are written here, since jansson's numbers are doubles. */
static void write_json(const struct sheet *sheet, struct buffer *out)
{
    buffer_format(out, "{\"by\":\"%s\",\"discount\":%s,\"rows\":[", sheet->by, sheet->discount);
    for (size_t i = 0; i < sheet->count; i++) {
        json_t *name = json_object();
        json_put_text(name, sheet->by, sheet->rows[i].name);
        buffer_add_text(out, i ? ",{" : "{");
        json_write(out, name, JSON_EMBED | JSON_ENSURE_ASCII);
        for (size_t figure = 0; figure < SHEET_FIGURES; figure++)
            buffer_format(out, ",\"%s\":%s", keys[figure], sheet->rows[i].figures[figure]);
        buffer_add_byte(out, '}');
    }
    char *const *total = sheet->rows[sheet->count].figures;
    buffer_format(out, "],\"%s\":%s,\"%s\":%s,\"total\":%s}\n", keys[0], total[0], keys[1],
                  total[1], total[2]);
}

void sheet_write(const struct sheet *sheet, const char *format, struct buffer *out)
{
    if (strcmp(format, "json") == 0)
        write_json(sheet, out);
    else if (strcmp(format, "csv") == 0)
        write_csv(sheet, out);
    else
        write_table(sheet, out);
}
