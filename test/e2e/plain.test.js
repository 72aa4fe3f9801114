// The tests that need nothing special of n8n share one, since a start takes half a minute.
const scene = require('./plain/scene');
const { followEveryReport } = require('./reports/everyReport');
const { routesByRole } = require('./roles');

for (const part of ['actions', 'trigger', 'delivery', 'examples'])
	describe(part, () => void require(`./plain/${part}`));
require('./plain/waitingTest');
routesByRole(scene);
followEveryReport(scene);
