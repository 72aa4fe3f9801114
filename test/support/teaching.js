// The operations on examples, run in the engine of a scene.
const CATALOGUE_MARK = 'n8n_example_catalogue';

const CONTINUE = { onError: 'continueRegularOutput' };
const TABLE = [
	['invoice is wrong', 'Billing'],
	['invoice copy please', 'Billing'],
	['parcel is late', 'Delivery'],
	['parcel was lost', 'Delivery'],
];

const stepOf = (operation, more) => ({
	resource: operation === 'classify' ? 'message' : 'example',
	operation,
	textSource: 'field',
	label: '={{ $json.team }}',
	examplesNamespace: 'examples',
	...more,
});

/** A row is a text, a text and its team, or a whole item. */
function toItem(row) {
	if (typeof row === 'string') return { text: row };
	return Array.isArray(row) ? { text: row[0], team: row[1] } : row;
}

const wordsOf = ({ error }) => `${error.message}. ${error.description}`;

function teaching(scene) {
	/** Does not skip time, so that several can run at once. */
	const begin = (operation, rows, parameters, settings) =>
		scene.publish(stepOf(operation, parameters), {
			items: rows.map(toItem),
			types: scene.process.skippingTypes,
			...settings,
		});
	const [teach, forget, classify, check, getAll] = [
		'teach',
		'forget',
		'classify',
		'check',
		'getAll',
	].map(
		(operation) =>
			(...args) =>
				scene.skipping(begin(operation, ...args)),
	);
	async function labelsOf(...args) {
		const { output, error } = await classify(...args);
		if (error) throw error;
		return output.map(({ label }) => label);
	}
	return {
		begin,
		teach,
		forget,
		classify,
		check,
		getAll,
		labelsOf,
		/** What Get Many gives, as labels by text. */
		async listed(parameters) {
			const { output, error } = await getAll([{}], { returnAll: true, ...parameters });
			if (error) throw error;
			return Object.fromEntries(output.map(({ text, label }) => [text, label]));
		},
		/** The text of each stored version. */
		storedTexts: () =>
			scene.standin.messages.flatMap(({ text, metadata }) =>
				text && !metadata?.[CATALOGUE_MARK] ? text : [],
			),
		/** Stores an example as 0.5.0 did. */
		seedUnlisted: (text, label, { set = 'default', at = 1 } = {}) =>
			scene.standin.seed(text, {
				namespace: 'examples',
				metadata: { n8n_example_set: set, label, taught_at: new Date(at).toISOString() },
			}),
	};
}

module.exports = { CONTINUE, stepOf, TABLE, teaching, wordsOf };
