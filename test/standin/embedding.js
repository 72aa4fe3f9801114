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

/** `b` is a message's, and that of a text is mostly zeros. */
function dot(a, b) {
	let sum = 0;
	if (b.used) for (const i of b.used) sum += a[i] * b[i];
	else for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
	return sum;
}

/** A unit vector for a text or a vector. `common` is the weight of a part that all texts share. */
function embed(anchor, dimensions, common = 0) {
	if (typeof anchor !== 'string') return unit(anchor);
	const vector = new Float32Array(dimensions);
	const used = new Set();
	function add(word, weight) {
		for (let slot = 0; slot < SLOTS_PER_WORD; slot++) {
			const value = hash(word, slot);
			vector[(value >>> 1) % dimensions] += value & 1 ? weight : -weight;
			used.add((value >>> 1) % dimensions);
		}
	}
	const words = [...new Set(anchor.toLowerCase().match(/[\p{L}\p{N}]+/gu))].filter(
		(word) => !STOP_WORDS.has(word),
	);
	for (const word of words) add(word.replace(/(?<=.{3})(ing|ed|s)$/, ''), 1);
	if (common) add('§', common * Math.sqrt(words.length));
	return Object.assign(unit(vector), { used: [...used] });
}

/** The model of `settings`, if it has one with these dimensions. Any other namespace matches words. */
const modelFor = ({ model }, dimensions) => (model?.dimensions === dimensions ? model : undefined);

/** The stand-in's vector for a text or a vector. */
function vectorFor(settings, anchor, dimensions) {
	const model = typeof anchor === 'string' && modelFor(settings, dimensions);
	return model ? model.vectorOf(anchor) : embed(anchor, dimensions, settings.commonPart);
}

const mean = (vectors) =>
	vectors[0].map((_, i) => vectors.reduce((sum, v) => sum + v[i], 0) / vectors.length);

module.exports = { dot, embed, mean, modelFor, unit, vectorFor };
