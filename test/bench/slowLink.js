const { once } = require('node:events');
const net = require('node:net');

/** A port on loopback that leads to `port` with the delay of a network, TCP's own handshake included. */
async function slowLink(port, roundTripMs) {
	const server = net.createServer({ noDelay: true }, (near) => {
		const far = net.connect({ port, host: '127.0.0.1', noDelay: true });
		const connectedAt = performance.now() + roundTripMs;
		for (const [from, to] of [
			[near, far],
			[far, near],
		]) {
			let passed = Promise.resolve();
			const later = (act) => {
				const at = Math.max(performance.now(), connectedAt) + roundTripMs / 2;
				passed = passed
					.then(() => new Promise((go) => setTimeout(go, at - performance.now())))
					.then(act);
			};
			from.on('data', (bytes) => later(() => to.write(bytes)));
			from.on('close', () => later(() => to.destroy())).on('error', () => {});
		}
	});
	await once(server.listen(0, '127.0.0.1'), 'listening');
	return server.address().port;
}

module.exports = { slowLink };
