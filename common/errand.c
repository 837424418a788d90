#include "common/errand.h"

#include "common/alloc.h"

#include <stdlib.h>

struct errand {
    uv_work_t request;
    const struct errand_type *type;
    void *data;
    void *owner;
};

static void on_work(uv_work_t *request)
{
    struct errand *errand = request->data;
    errand->type->work(errand->data);
}

static void on_done(uv_work_t *request, int status)
{
    (void)status;
    struct errand *errand = request->data;
    if (errand->owner)
        errand->type->done(errand->owner, errand->data);
    errand->type->free(errand->data);
    free(errand);
}

struct errand *errand_start(uv_loop_t *loop, const struct errand_type *type, void *data,
                            void *owner)
{
    struct errand *errand = alloc_zeroed(1, sizeof *errand);
    *errand = (struct errand){.request.data = errand, .type = type, .data = data, .owner = owner};
    MUST(uv_queue_work(loop, &errand->request, on_work, on_done));
    return errand;
}

void errand_abandon(struct errand *errand)
{
    if (!errand)
        return;
    errand->owner = NULL;
    (void)uv_cancel((uv_req_t *)&errand->request); /* fails, harmlessly, once the work has begun */
}
