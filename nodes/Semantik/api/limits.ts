/** Limits that the service sets. Text sizes are UTF-8 bytes. */
export const LIMITS = {
	textBytes: 32_768,
	dimensions: 4096,
	nameLength: 64,
	idempotencyKeyBytes: 256,
	idempotencyWindowMs: 300_000,
	metadata: { keys: 16, keyBytes: 64, valueBytes: 256, totalBytes: 4096 },
	results: 1000,
	resultsWithVectors: 50,
	query: { anchors: 32, list: 8, textBytes: 4096, floats: 8192, operands: 16, top: 1000 },
	bodyBytes: { publish: 2_000_000, search: 1_000_000, subscribe: 1_000_000, lint: 64_000 },
} as const;

/** The most results that one search gives. */
export const largestPage = (withVectors = false): number =>
	withVectors ? LIMITS.resultsWithVectors : LIMITS.results;

/** Limits that this client sets on what it reads. The service cuts a page at 8 MiB. */
export const READ_LIMITS = {
	replyBytes: 16 * 1024 * 1024,
	frameCharacters: 1024 * 1024,
	messageIdCharacters: 256,
} as const;

/** For one attempt at a request. The first frame of a stream counts from the start of the attempt. */
export const DEADLINES = { connectMs: 10_000, replyMs: 30_000, firstFrameMs: 15_000 } as const;
