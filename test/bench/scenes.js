const fs = require('node:fs');
const path = require('node:path');
const { StandIn } = require('../standin');
const { SkippingClock } = require('../support/clock');
const { Process } = require('../support/process');

/** `scenes(bench)(work)` is one run of `work`, with a new clock, stand-in behind TLS and n8n process. */
const scenes =
	({ tls, scratch }) =>
	(work) =>
	async () => {
		const clock = new SkippingClock();
		const standin = await StandIn.start({ tls, now: clock.now });
		const process = new Process(clock, fs.mkdtempSync(path.join(scratch, 'n8n-')));
		try {
			return await work({ clock, standin, process });
		} finally {
			process.die();
			await standin.stop();
		}
	};

module.exports = { scenes };
