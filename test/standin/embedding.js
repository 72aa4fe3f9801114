// Words hashed into a vector. Texts that share words score high; it knows no synonyms.
const STOP_WORDS = new Set(
	'a about an and are at be but by for has have i in is it me my not of on or the this to was we with'.split(
		' ',
	),
);
const SLOTS_PER_WORD = 8;

function hash(text, seed) {
	let value = 2166136261 ^ Math.imul(seed, 2654435761);
	for (let i = 0; i < text.length; i++) value = Math.imul(value ^ text.charCodeAt(i), 16777619);
	value = Math.imul(value ^ (value >>> 15), 2246822507);
	return (value ^ (value >>> 13)) >>> 0;
}

function unit(vector) {
	const length = Math.sqrt(dot(vector, vector)) || 1;
	const scaled = new Float32Array(vector);
	for (let i = 0; i < scaled.length; i++) scaled[i] /= length;
	return scaled;
}

function dot(a, b) {
	let sum = 0;
	for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
	return sum;
}

/** A unit vector for a text or a vector. */
function embed(anchor, dimensions) {
	if (typeof anchor !== 'string') return unit(anchor);
	const vector = new Float32Array(dimensions);
	for (const word of new Set(anchor.toLowerCase().match(/[\p{L}\p{N}]+/gu))) {
		if (STOP_WORDS.has(word)) continue;
		const stem = word.replace(/(?<=.{3})(ing|ed|s)$/, '');
		for (let slot = 0; slot < SLOTS_PER_WORD; slot++) {
			const value = hash(stem, slot);
			vector[(value >>> 1) % dimensions] += value & 1 ? 1 : -1;
		}
	}
	return unit(vector);
}

const mean = (vectors) => unit(vectors[0].map((_, i) => vectors.reduce((sum, v) => sum + v[i], 0)));

module.exports = { dot, embed, mean };
