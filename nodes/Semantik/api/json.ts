export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
	typeof value === 'object' && value !== null && !Array.isArray(value);

/** The object that `text` holds, or nothing if it holds anything else. */
export function parseObject(text: string): JsonObject | undefined {
	try {
		const value: unknown = JSON.parse(text);
		return isObject(value) ? value : undefined;
	} catch {
		return undefined;
	}
}

const DIGITS_OF = { epoch: /"epoch"\s*:\s*(\d+)/g, seq: /"seq"\s*:\s*(\d+)/g };

/** A 64-bit field as a decimal string. Past 2^53 `JSON.parse` has rounded it, so `text` is read. */
export function exactInteger(
	text: string,
	key: keyof typeof DIGITS_OF,
	parsed: unknown,
): string | undefined {
	if (typeof parsed !== 'number') return typeof parsed === 'string' ? parsed : undefined;
	if (Number.isSafeInteger(parsed)) return String(parsed);
	const pattern = DIGITS_OF[key];
	pattern.lastIndex = 0;
	for (let found = pattern.exec(text); found; found = pattern.exec(text)) {
		if (Number(found[1]) === parsed) return found[1];
	}
	return undefined;
}
