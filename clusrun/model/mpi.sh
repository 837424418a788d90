# Open MPI 4 reads the OMPI_ names, and 5 the PRTE_ ones. 5 refuses `none` beside --map-by :PE=n.
: "${OMPI_MCA_rmaps_base_mapping_policy?}" "${PRTE_MCA_rmaps_default_mapping_policy?}"
#: mpi_unbind_script
test -n "$OMPI_MCA_rmaps_base_mapping_policy$PRTE_MCA_rmaps_default_mapping_policy" ||
    export OMPI_MCA_hwloc_base_binding_policy="${OMPI_MCA_hwloc_base_binding_policy:-none}" \
        PRTE_MCA_hwloc_default_binding_policy="${PRTE_MCA_hwloc_default_binding_policy:-none}"
