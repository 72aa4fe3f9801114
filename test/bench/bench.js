// npm run bench [-- --json] [-- PART ...] [-- meaning FOLDER]
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { certificate } = require('../support/certificate');
const { tempDir } = require('../support/n8n/package');
const { N8n } = require('../support/n8n/server');
const { startService } = require('./service');

// `reading` and `teaching` weigh memory, so they come before any part that leaves much behind.
const IN_ENGINE = ['reading', 'teaching', 'billing', 'recovering', 'gaps', 'routing', 'sharing'];
const PARTS = [...IN_ENGINE, 'publishing', 'executions', 'bursts'];

const shown = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

function print({ machine, seconds, rows }) {
	console.log(`\n${machine}; ${seconds} s. Figures are medians (lowest to highest).`);
	for (const { work, figures, results } of rows) {
		console.log(`\n${work}`);
		for (const [name, all] of Object.entries(figures)) {
			const list = Object.entries(all).map(
				([figure, { median, min, max }]) =>
					`${figure} ${shown(median)}${min === max ? '' : ` (${shown(min)} to ${shown(max)})`}`,
			);
			console.log(`  ${name}: ${list.join(', ')}`);
		}
		for (const { what, value, target, met } of results) {
			console.log(`  ${met ? 'met' : 'MISSED'}: ${what} = ${shown(value)}, target ${target}`);
		}
	}
}

async function measure(args) {
	const named = args.filter((arg) => arg !== '--json');
	const [folder] = named.includes('meaning') ? named.splice(named.indexOf('meaning') + 1, 1) : [];
	if (named.some((name) => !PARTS.includes(name) && !(name === 'meaning' && folder)))
		throw new Error(`The parts are: ${PARTS.join(', ')}, and meaning FOLDER`);
	const startedAt = Date.now();
	const scratch = process.env.N8N_USER_FOLDER;
	const { tls } = certificate(scratch, 'bench');
	const bench = {
		folder: folder && path.resolve(process.env.INIT_CWD ?? '.', folder),
		scratch,
		tls,
		service: await startService(),
		secure: await startService(scratch),
	};
	const rows = [];
	try {
		for (const name of named.length > 0 ? named : PARTS) {
			if (![...IN_ENGINE, 'meaning'].includes(name) && !bench.n8n) {
				bench.n8n = await N8n.start();
				bench.credentials = await bench.n8n.createCredential(bench.service.credential);
			}
			rows.push(...(await require(`./${name}`)(bench)));
		}
	} finally {
		await bench.n8n?.stop();
		bench.service.stop();
		bench.secure.stop();
	}
	const hardware = `${os.availableParallelism()} cores of ${os.cpus()[0].model}, ${Math.round(os.totalmem() / 2 ** 30)} GiB`;
	const machine = `${hardware}, Node ${process.versions.node}${bench.n8n ? `, n8n ${bench.n8n.release.version}` : ''}`;
	const report = { machine, seconds: Math.round((Date.now() - startedAt) / 1000), rows };
	if (args.includes('--json')) console.log(JSON.stringify(report, null, 2));
	else print(report);
}

if (require.main === module) void measure(process.argv.slice(2));

/** A file with the stand-in's certificate and the user's own, without which a model may not download. */
function trustedCertificates(scratch) {
	const files = [certificate(scratch, 'bench').file, process.env.NODE_EXTRA_CA_CERTS];
	const texts = files.filter(Boolean).map((file) => fs.readFileSync(file, 'utf8'));
	const trusted = path.join(scratch, 'trusted.crt');
	fs.writeFileSync(trusted, texts.join('\n'));
	return trusted;
}

// Node reads the certificates that it trusts only at its start, so the work is done in a new process.
module.exports = async (args) => {
	const scratch = tempDir('bench');
	const env = {
		...process.env,
		NODE_EXTRA_CA_CERTS: trustedCertificates(scratch),
		N8N_USER_FOLDER: scratch,
		N8N_LOG_LEVEL: 'silent',
	};
	process.exitCode =
		spawnSync(process.execPath, [__filename, ...args], { env, stdio: 'inherit' }).status ?? 1;
	fs.rmSync(scratch, { recursive: true });
};
