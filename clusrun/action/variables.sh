# Reads lines up to an empty one. Together they are a format for printf, which gives an `export`.
# shellcheck disable=SC2059 # it is a format
#: variables_read_encoded
CLUSRUN_SET= && while read -r CLUSRUN_GO || exit 1; [ -n "$CLUSRUN_GO" ]; do
    CLUSRUN_SET=$CLUSRUN_SET$CLUSRUN_GO
done && eval "$(printf "$CLUSRUN_SET" || echo false)" || exit 1
