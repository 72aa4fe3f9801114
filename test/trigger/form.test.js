const { NodeHelpers } = require('n8n-workflow');
const { useScene } = require('../support/scene');

const scene = useScene();

test.each([
	[
		{},
		['includeContent', 'catchUp', 'group', 'lookBack', 'heartbeatUrl'],
		['batchWait', 'roles', 'closeCall', 'lookBackRuns'],
	],
	[{ options: { lookBack: '1h' } }, ['lookBackRuns', 'lookBackUntil'], ['window']],
	[{ onDisconnect: 'recover' }, [], ['catchUp']],
	[{ options: { group: 'a' } }, [], ['catchUp']],
	[{ options: { batchSize: 2 } }, ['batchWait'], []],
	[{ options: { metadataFilter: { values: [{ name: 'a' }] } } }, [], ['includeContent']],
	[
		{ event: 'role' },
		['roles', 'rolesNotice', 'closeCall'],
		['queryMode', 'about', 'conditions', 'group', 'includeContent'],
	],
])('for %j the form offers %j, and not %j', (saved, offered, hidden) => {
	const { description } = scene.process.types['n8n-nodes-semantik.semantikTrigger'];
	const node = { typeVersion: 1.3 };
	const values = NodeHelpers.getNodeParameters(
		description.properties,
		saved,
		true,
		false,
		node,
		description,
	);
	const shown = (entries, path) =>
		entries.filter((entry) =>
			NodeHelpers.displayParameterPath(values, entry, path, node, description),
		);
	const top = shown(description.properties, '');
	const names = [
		...top,
		...shown(top.find(({ name }) => name === 'options').options, 'options'),
	].map(({ name }) => name);
	expect([...offered, ...hidden].filter((name) => names.includes(name))).toEqual(offered);
});
