const words = require('../../dist/nodes/Semantik/trigger/reports/words');
const cases = require('../e2e/reports/cases');

test('each kind of report has a case in which someone follows it in real n8n', () => {
	const partsOfReports = ['said', 'time', 'lengthOf', 'stopped', 'inTurn'];
	// One takes a worker that dies, and is in queue.test.js. The other takes 15 minutes, and is in gaps/catchUp.test.js.
	const elsewhere = ['notFinished', 'searchMisses'];
	const followed = Object.values(cases).flatMap((group) =>
		Object.keys(group).map((name) => name.split(',')[0]),
	);
	const known = [...partsOfReports, ...elsewhere, ...followed];
	expect(
		Object.keys(words).filter((name) => typeof words[name] === 'function' && !known.includes(name)),
	).toEqual([]);
});
