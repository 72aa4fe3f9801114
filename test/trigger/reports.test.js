const words = require('../../dist/nodes/Semantik/trigger/reports/words');
const cases = require('../e2e/reports/cases');

test('each kind of report has a case in which someone follows it in real n8n', () => {
	const partsOfReports = ['sentences', 'said', 'counted', 'time', 'lengthOf', 'stopped', 'inTurn'];
	// It takes a worker that dies, and so is in queue.test.js.
	const elsewhere = ['notFinished'];
	const followed = Object.values(cases).flatMap((group) =>
		Object.keys(group).map((name) => name.split(',')[0]),
	);
	const known = [...partsOfReports, ...elsewhere, ...followed];
	expect(Object.keys(words).filter((name) => !known.includes(name))).toEqual([]);
});
