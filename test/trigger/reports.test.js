const words = require('../../dist/nodes/Semantik/trigger/reports/words');
const cases = require('../e2e/reports/cases');

test('each kind of report has a case in which someone follows it in real n8n', () => {
	const partsOfReports = ['said', 'time', 'lengthOf', 'stopped', 'noneHasEnded'];
	// One takes a worker that dies, and is in queue.test.js. The others take 15 minutes and an hour, and are in gaps/.
	const elsewhere = ['notFinished', 'searchMisses', 'neverEnded'];
	const followed = Object.values(cases).flatMap((group) =>
		Object.keys(group).map((name) => name.split(',')[0]),
	);
	const known = [...partsOfReports, ...elsewhere, ...followed];
	expect(
		Object.keys(words).filter((name) => typeof words[name] === 'function' && !known.includes(name)),
	).toEqual([]);
});
