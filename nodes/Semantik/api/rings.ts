import type { Clause } from './semql';

// How a full page is split. Words would not do, since messages on one subject may all be near each
// other's words. An angle always tells them apart, and a vector is not billed as text is.

/** Two halves overlap by this angle, so that rounding lets no message fall between them. */
const OVERLAP = 0.0005;
/** A ring that is thinner than this is split around another axis. */
const THINNEST = 0.003;
/** Copies of one text lie within this angle of each other. */
const COPIES = 0.02;
/** A ring with an open side is split this much further out, or further in. */
const STEP = { out: 1.25, in: 0.85 };
/** The share of chance in an axis. Without it, messages that differ in one word would be at one angle. */
const TILT = 0.7;

/** The messages whose angle to `axis`, in radians, is from `inner` to `outer`. An absent side is open. */
export interface Ring {
	axis: number[];
	inner?: number;
	outer?: number;
}

const dot = (a: number[], b: number[]): number => a.reduce((sum, each, i) => sum + each * b[i], 0);

function unit(vector: number[]): number[] {
	const length = Math.sqrt(dot(vector, vector));
	return vector.map((each) => each / length);
}

/** Five decimals keep a query short. */
const rounded = (value: number): number => Number(value.toFixed(5));

const cutAt = (ring: Ring, angle: number): Ring[] => [
	{ ...ring, outer: angle },
	{ ...ring, inner: angle },
];

/** Two rings around a new axis, each with half of `sample`. Nothing without a sample. */
export function firstHalves(sample: number[][]): Ring[] | undefined {
	if (sample.length === 0) return undefined;
	const vectors = sample.map(unit);
	const middle = unit(vectors[0].map((_, i) => vectors.reduce((sum, each) => sum + each[i], 0)));
	const chance = unit(middle.map(() => Math.random() - 0.5));
	const axis = unit(middle.map((each, i) => each + TILT * chance[i])).map(rounded);
	const angles = vectors.map((each) => Math.acos(Math.min(1, dot(axis, each))));
	return cutAt({ axis }, angles.sort((a, b) => a - b)[angles.length >> 1]);
}

/** Nothing for a ring that is too thin, or too far from its axis, to be split again. */
export function halvesOf(ring: Ring): Ring[] | undefined {
	const { inner = 0, outer } = ring;
	if (outer === undefined) {
		const angle = inner * STEP.out;
		return inner > COPIES && angle < Math.PI / 2 ? cutAt(ring, angle) : undefined;
	}
	if (inner === 0) return outer > COPIES ? cutAt(ring, outer * STEP.in) : undefined;
	return outer - inner > THINNEST ? cutAt(ring, (inner + outer) / 2) : undefined;
}

/** Everything but the copies of the message that has `vector`. */
export const aroundCopies = (vector: number[]): Ring => ({
	axis: unit(vector).map(rounded),
	inner: COPIES,
});

/** The clauses that a message in all of `rings` must meet, and those that it must not. */
export function conesOf(rings: Ring[]): { all: Clause[]; none: Clause[] } {
	const cone = (axis: number[], angle: number | undefined, by: number): Clause[] =>
		angle === undefined ? [] : [{ kind: 'direction', toward: [axis], cone: rounded(angle + by) }];
	return {
		all: rings.flatMap(({ axis, outer }) => cone(axis, outer, OVERLAP)),
		none: rings.flatMap(({ axis, inner }) => cone(axis, inner, -OVERLAP)),
	};
}
