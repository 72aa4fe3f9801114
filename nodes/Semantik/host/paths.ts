/** `['b c']` or `["b c"]`. It ends at the next such opening, so that the scan of any text is linear. */
const QUOTED = /\[(["'])((?:(?!\1\]|\[\1).)*)\1\]/.source;
/** A step of `a.b`, `a[0]` or `a["b c"]`, which is how the editor writes a dragged field. */
const STEP = new RegExp(`${QUOTED}|[^.[\\]]+`, 'gs');
const NAME = new RegExp(`(?:${QUOTED}|[^,])+`, 'gs');

export const stepsOf = (path: string): string[] =>
	Array.from(path.matchAll(STEP), ([step, , quoted]) => quoted?.replace(/\\(['"])/g, '$1') ?? step);

/** The paths in a list with commas between. A comma inside a dragged name is part of it. */
export const namesIn = (list: string): string[] =>
	Array.from(list.matchAll(NAME), ([name]) => name.trim()).filter(Boolean);

/** What a person would call the field at `path`: `['E-mail']` is `E-mail`. */
export const ownName = (path: string): string =>
	/\[["']/.test(path) ? stepsOf(path).join('.') : path;

/** Follows own properties alone. */
export function valueAt(root: unknown, steps: string[]): unknown {
	let value = root;
	for (const key of steps) {
		if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
		value = Reflect.get(value, key);
	}
	return value;
}
