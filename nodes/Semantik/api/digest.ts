import { hash } from 'node:crypto';

export const DIGEST_LENGTH = 16;

/** A short text that is the same for the same values, and does not give them away. */
export const digest = (...values: unknown[]): string =>
	hash('sha256', JSON.stringify(values)).slice(0, DIGEST_LENGTH);
