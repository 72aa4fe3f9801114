/** A step of `a.b`, `a[0]` or `a["b c"]`, which is how the editor writes a dragged field. */
const STEP = /\[(["'])(.*?)\1\]|[^.[\]]+/g;

export const stepsOf = (path: string): string[] =>
	Array.from(path.matchAll(STEP), ([step, , quoted]) => quoted ?? step);

/** Follows own properties alone. */
export function valueAt(root: unknown, steps: string[]): unknown {
	let value = root;
	for (const key of steps) {
		if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
		value = Reflect.get(value, key);
	}
	return value;
}
