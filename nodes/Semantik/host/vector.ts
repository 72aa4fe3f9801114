import { Problem } from './problem';
import { isBlank, numberOf, shown } from './values';

function cellsOf(value: unknown, label: string): unknown[] {
	if (Array.isArray(value)) return value;
	if (typeof value === 'number') return [value];
	if (value instanceof Float32Array || value instanceof Float64Array) return [...value];
	if (typeof value !== 'string') {
		throw new Problem(`${label} is not a list of numbers`, 'Give a list such as [0.1, -0.2].');
	}
	const inner = value.trim().replace(/^\[(.*)\]$/s, '$1');
	const cells = inner.includes(',') ? inner.split(',') : inner.trim().split(/\s+/);
	return cells.map((cell) => cell.trim().replace(/^"(.*)"$/, '$1'));
}

/** From a list, JSON text or `0.1, 0.2`; the numbers may be strings. */
export function toVector(value: unknown, dimensions: number, label: string): number[] {
	const cells = cellsOf(value, label);
	const vector = new Array<number>(cells.length);
	let allZero = true;
	for (let index = 0; index < cells.length; index++) {
		const cell = cells[index];
		vector[index] = numberOf(cell);
		// The service stores 32-bit floats, in which 1e39 is infinite and 1e-46 is zero.
		const stored = Math.fround(vector[index]);
		if (!Number.isFinite(stored)) {
			const what = cell !== null && isBlank(cell) ? 'an empty cell' : shown(cell);
			throw new Problem(
				`${label} holds ${what} at position ${index + 1}`,
				'Each position needs a number that fits a 32-bit float. Use a point for decimals and commas between numbers.',
			);
		}
		if (stored !== 0) allZero = false;
	}
	if (vector.length !== dimensions) {
		throw new Problem(
			`${label} has ${vector.length} numbers; Dimensions is ${dimensions}`,
			"Make the vector with the namespace's own model. Use a point for decimals and commas between numbers.",
		);
	}
	if (allZero) {
		throw new Problem(
			`${label} is all zeros`,
			'Such a vector has no direction. Check the step that made it.',
		);
	}
	return vector;
}
