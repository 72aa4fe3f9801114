import { createHash } from 'node:crypto';

/** A short text that is the same for the same values, and does not give them away. */
export const digest = (...values: unknown[]): string =>
	createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 16);
