// The tests that need nothing special of n8n share one, since a start takes half a minute.
const scene = require('./plain/scene');
const { holdsInEveryMode } = require('./everyMode');
const { followEveryReport } = require('./reports/everyReport');

for (const part of ['actions', 'trigger', 'delivery', 'examples'])
	describe(part, () => void require(`./plain/${part}`));
require('./plain/waitingTest');
holdsInEveryMode(scene);
followEveryReport(scene);
