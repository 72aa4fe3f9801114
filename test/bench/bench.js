// npm run bench [-- --json] [-- reading publishing bursts]
const os = require('node:os');
const { N8n } = require('../support/n8n/server');
const { startService } = require('./service');

const PARTS = {
	reading: require('./reading'),
	publishing: require('./publishing'),
	bursts: require('./bursts'),
};

const shown = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

function print({ machine, seconds, rows }) {
	console.log(`\n${machine}; ${seconds} s. Figures are medians (lowest to highest).`);
	for (const { work, figures, results } of rows) {
		console.log(`\n${work}`);
		for (const [name, all] of Object.entries(figures)) {
			const list = Object.entries(all).map(
				([figure, { median, min, max }]) =>
					`${figure} ${shown(median)} (${shown(min)} to ${shown(max)})`,
			);
			console.log(`  ${name}: ${list.join(', ')}`);
		}
		for (const { what, value, target, met } of results) {
			console.log(`  ${met ? 'met' : 'MISSED'}: ${what} = ${shown(value)}, target ${target}`);
		}
	}
}

module.exports = async (args) => {
	const named = args.filter((arg) => arg !== '--json');
	if (named.some((name) => !PARTS[name]))
		throw new Error(`The parts are: ${Object.keys(PARTS).join(', ')}`);
	const startedAt = Date.now();
	const bench = { service: await startService() };
	const rows = [];
	try {
		for (const name of named.length > 0 ? named : Object.keys(PARTS)) {
			if (name !== 'reading' && !bench.n8n) {
				bench.n8n = await N8n.start();
				bench.credentials = await bench.n8n.createCredential(bench.service.credential);
			}
			rows.push(...(await PARTS[name](bench)));
		}
	} finally {
		await bench.n8n?.stop();
		bench.service.stop();
	}
	const hardware = `${os.availableParallelism()} cores of ${os.cpus()[0].model}, ${Math.round(os.totalmem() / 2 ** 30)} GiB`;
	const machine = `${hardware}, Node ${process.versions.node}${bench.n8n ? `, n8n ${bench.n8n.release.version}` : ''}`;
	const report = { machine, seconds: Math.round((Date.now() - startedAt) / 1000), rows };
	if (args.includes('--json')) console.log(JSON.stringify(report, null, 2));
	else print(report);
};
