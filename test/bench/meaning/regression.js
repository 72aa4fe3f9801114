// A logistic regression on the examples' vectors: what a trained classifier would make of the same data.

const STEPS = 300;
const RATE = 4;
const MOMENTUM = 0.9;
/** The weight of the L2 penalty is the one of these that does best on a fifth of the examples. */
const PENALTIES = [1e-5, 1e-4, 1e-3];

function dot(a, b) {
	let sum = 0;
	for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
	return sum;
}

/** Gives `vector => label`. */
function fit(examples, penalty) {
	const labels = [...new Set(examples.map(({ label }) => label))];
	const { length } = examples[0].vector;
	// Centred and of length 1, with a constant for the bias, so that one rate serves every model.
	const centre = examples[0].vector.map(
		(_, i) => examples.reduce((sum, { vector }) => sum + vector[i], 0) / examples.length,
	);
	function features(vector) {
		const centred = vector.map((value, i) => value - centre[i]);
		const size = Math.sqrt(dot(centred, centred));
		return Float64Array.from([...centred.map((value) => value / size), 0.3]);
	}
	const inputs = examples.map(({ vector }) => features(vector));
	const [weights, speeds] = [0, 1].map(() => labels.map(() => new Float64Array(length + 1)));
	for (let step = 0; step < STEPS; step++) {
		speeds.forEach((speed, k) =>
			speed.forEach((value, i) => (speed[i] = MOMENTUM * value + penalty * weights[k][i])),
		);
		inputs.forEach((input, row) => {
			const odds = weights.map((weight) => Math.exp(dot(weight, input)));
			const total = odds.reduce((sum, each) => sum + each);
			speeds.forEach((speed, k) => {
				const error = (odds[k] / total - Number(labels[k] === examples[row].label)) / inputs.length;
				for (let i = 0; i <= length; i++) speed[i] += error * input[i];
			});
		});
		weights.forEach((weight, k) =>
			weight.forEach((value, i) => (weight[i] = value - RATE * speeds[k][i])),
		);
	}
	return (vector) => {
		const input = features(vector);
		const scores = weights.map((weight) => dot(weight, input));
		return labels[scores.indexOf(Math.max(...scores))];
	};
}

const shareRight = (classify, rows) =>
	rows.filter(({ vector, label }) => classify(vector) === label).length / rows.length;

/** The share of `rows` that a regression on `examples` labels rightly. Both are lists of `{ vector, label }`. */
function regressionAccuracy(examples, rows) {
	const cut = examples.length / 5;
	const results = PENALTIES.map((penalty) =>
		shareRight(fit(examples.slice(cut), penalty), examples.slice(0, cut)),
	);
	return shareRight(fit(examples, PENALTIES[results.indexOf(Math.max(...results))]), rows);
}

module.exports = { regressionAccuracy };
