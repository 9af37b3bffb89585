#include "common/base/sha256.h"

#include <nettle/base16.h>
#include <nettle/version.h>

void sha256_finish_hex(struct sha256_ctx *hash, char hex[SHA256_HEX_SIZE])
{
	uint8_t digest[SHA256_DIGEST_SIZE];

#if NETTLE_VERSION_MAJOR >= 4
	sha256_digest(hash, digest);
#else
	sha256_digest(hash, sizeof(digest), digest);
#endif
	base16_encode_update(hex, sizeof(digest), digest);
	hex[SHA256_HEX_SIZE - 1] = '\0';
}
