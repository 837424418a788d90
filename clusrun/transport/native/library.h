/* libssh2 as a whole. */
#ifndef NATIVE_LIBRARY_H
#define NATIVE_LIBRARY_H

#include "clusrun/ssh/public_key.h"

void native_library_start(void); /* before any thread uses it */
void native_library_stop(void);

/* Of the library that is loaded, which may be newer than the one that we were built with. */
bool native_is_usable(void); /* not when built without Ed25519, as on libgcrypt in Debian 11 */
bool native_has_rsa_sha2(void);
bool native_has_host_keys_of(enum key_family family);
bool native_has_certificates_of(enum key_family family); /* user certificates */
bool native_has_strict_kex(void);   /* without which chacha20 and etm are open to Terrapin */
bool native_adds_kex_markers(void); /* to a list of key exchanges that we give it */

#endif
