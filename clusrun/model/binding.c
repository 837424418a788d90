#include "clusrun/model/binding.h"

#include "common/alloc.h"

#include <string.h>

/* Version 4 reads the OMPI_ names, and 5 the PRTE_ ones. 5 refuses `none` beside --map-by :PE=n. */
void binding_add_unbound(struct buffer *out, const char *launch)
{
    static const char *const placements[] = {"-bind-to", "-map-by", "-cpus-per-", "-rankfile",
                                             "_policy"};
    for (size_t i = 0; i < COUNT_OF(placements); i++)
        if (strstr(launch, placements[i]))
            return;
    buffer_add_text(
        out,
        "test -n \"$OMPI_MCA_rmaps_base_mapping_policy$PRTE_MCA_rmaps_default_mapping_policy\" || "
        "export "
        "OMPI_MCA_hwloc_base_binding_policy=\"${OMPI_MCA_hwloc_base_binding_policy:-none}\" "
        "PRTE_MCA_hwloc_default_binding_policy=\"${PRTE_MCA_hwloc_default_binding_policy:-none}\";"
        " ");
}
