/* The end of a SHA-256, for the tools alone: it needs nettle, which stays out of slurmctld. */
#ifndef SLEDGER_BASE_SHA256_H
#define SLEDGER_BASE_SHA256_H

#include <nettle/sha2.h>

enum { SHA256_HEX_SIZE = 2 * SHA256_DIGEST_SIZE + 1 };

/* Writes the digest in hexadecimal, with a zero byte after it. */
void sha256_finish_hex(struct sha256_ctx *hash, char hex[SHA256_HEX_SIZE]);

#endif
