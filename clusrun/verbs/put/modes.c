#include "clusrun/verbs/put/modes.h"

static bool is_asked_for(const struct layout *layout, size_t index)
{
    return layout->settings->has_mode && S_ISREG(layout->tree->entries[index].mode);
}

mode_t mode_withheld(const struct layout *layout, size_t index, struct found old)
{
    const struct put_settings *settings = layout->settings;
    if (!S_ISREG(old.mode) || old.is_planted || settings->has_mode || settings->keeps_mode)
        return 0;
    mode_t bits =
        (old.has_third_user ? (mode_t)S_ISUID : 0) | (old.has_third_group ? (mode_t)S_ISGID : 0);
    return bits & layout->tree->entries[index].mode & ~(mode_t)old.mode;
}

mode_t mode_final(const struct layout *layout, size_t index, struct found old)
{
    mode_t mode = layout->tree->entries[index].mode;
    if (layout->settings->keeps_mode && old.is_known && !old.is_planted)
        return old.mode & ALLPERMS;
    /* With an ACL the group's bits are its mask, and changing them would change whom it lets in. */
    mode_t kept = old.has_acl && !is_asked_for(layout, index) ? S_IRWXG : 0;
    return ((mode & ~kept) | (old.mode & kept)) & ~mode_withheld(layout, index, old) & ALLPERMS;
}

/* chmod leaves a directory's set-ID bits as they are. */
bool mode_differs(const struct layout *layout, size_t index, struct found old)
{
    mode_t kept = S_ISDIR(layout->tree->entries[index].mode) ? old.mode & (S_ISUID | S_ISGID) : 0;
    return !old.is_known || (mode_final(layout, index, old) | kept) != (old.mode & ALLPERMS);
}

bool mode_changes(const struct layout *layout, size_t index, struct found old)
{
    return mode_differs(layout, index, old) && (!old.is_others || is_asked_for(layout, index));
}
