// Builders for workflow JSON, shared by the engine tests and those in real n8n.
const { randomUUID } = require('node:crypto');

const node = (name, type, parameters = {}, fields = {}) => ({
	id: randomUUID(),
	name,
	type,
	typeVersion: 1,
	position: [0, 0],
	parameters,
	...fields,
});

/** What a new node gets. */
const NEWEST = 1.4;

const ours =
	(name, type) =>
	(parameters, { typeVersion = NEWEST, ...fields } = {}) =>
		node(name, `n8n-nodes-semantik.${type}`, parameters, { typeVersion, ...fields });

const action = ours('Semantik', 'semantik');

/** Tests give Catch Up and Include Content at the top. They go where the node's version has them. */
function trigger(parameters, fields) {
	const made = ours('Trigger', 'semantikTrigger')(parameters, fields);
	const atTop =
		made.typeVersion >= 1.3
			? []
			: made.typeVersion < 1.1
				? ['catchUp']
				: ['catchUp', 'includeContent'];
	const [rest, options] = [{ ...parameters }, {}];
	for (const name of ['catchUp', 'includeContent']) {
		if (atTop.includes(name) || rest[name] === undefined) continue;
		options[name] = rest[name];
		delete rest[name];
	}
	return { ...made, parameters: { ...rest, options: { ...options, ...rest.options } } };
}

const MANUAL = node('Start', 'n8n-nodes-base.manualTrigger');
const DONE = node('Done', 'n8n-nodes-base.noOp');

/** Two of n8n's own nodes that give `rows` as items. */
function itemsOf(rows) {
	const assignments = [{ id: '1', name: 'rows', type: 'array', value: JSON.stringify(rows) }];
	return [
		node('Rows', 'n8n-nodes-base.set', { assignments: { assignments } }, { typeVersion: 3.4 }),
		node('Each', 'n8n-nodes-base.splitOut', { fieldToSplitOut: 'rows' }),
	];
}

const link = (to, type = 'main') => [{ node: to.name, type, index: 0 }];

/** Each node feeds the next. */
const chain = (...nodes) => ({
	nodes: nodes.map((each, index) => ({ ...each, position: [index * 240, 0] })),
	connections: Object.fromEntries(
		nodes.slice(1).map((to, i) => [nodes[i].name, { main: [link(to)] }]),
	),
});

const credentialType = (data) => ('privateKey' in data ? 'semantikClientKeyApi' : 'semantikApi');

/** The items that a node gave in one run of an execution. */
const outputOf = (runData, name, { run = 0, output = 0 } = {}) =>
	(runData[name]?.[run]?.data?.main[output] ?? []).map(({ json }) => json);

module.exports = {
	action,
	chain,
	credentialType,
	DONE,
	itemsOf,
	link,
	MANUAL,
	node,
	outputOf,
	trigger,
};
