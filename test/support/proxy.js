// A forward proxy on loopback. It connects to our own servers alone, whatever it is asked for.
const { once } = require('node:events');
const http = require('node:http');
const net = require('node:net');

/**
 * `ports` are those that it may reach. `seen` gets `POST /path` for each plain request to one, and
 * `CONNECT` for each tunnel.
 */
async function startProxy() {
	const seen = [];
	const ports = new Set();
	const sockets = new Set();
	const track = (socket) => sockets.add(socket.on('error', () => {}));
	const server = http.createServer((request, response) => {
		const { port, pathname: path } = new URL(request.url);
		if (!ports.has(Number(port))) return response.writeHead(403).end();
		const { method, headers } = request;
		seen.push(`${method} ${path}`);
		const onward = http.request({ host: '127.0.0.1', port, path, method, headers, agent: false });
		onward.on('response', (reply) =>
			reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
		);
		onward.on('error', () => response.destroy());
		response.on('close', () => onward.destroy());
		request.pipe(onward);
	});
	server.on('connection', track).on('connect', (request, socket) => {
		const port = Number(request.url.split(':').at(-1));
		if (!ports.has(port)) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
		seen.push('CONNECT');
		const onward = net.connect(port, '127.0.0.1', () => {
			socket.write('HTTP/1.1 200 OK\r\n\r\n');
			socket.pipe(onward).pipe(socket);
		});
		track(onward);
	});
	await once(server.listen(0, '127.0.0.1'), 'listening');
	const stop = async () => {
		for (const socket of sockets) socket.destroy();
		await once(server.close(), 'close');
	};
	return { url: `http://127.0.0.1:${server.address().port}`, ports, seen, stop };
}

/** A SOCKS5 proxy with no password, which connects every client to `port`. */
async function startSocksProxy(port) {
	const [seen, sockets] = [[], []];
	const server = net.createServer(async (socket) => {
		sockets.push(socket.on('error', () => {}));
		const [greeting] = await once(socket, 'data');
		if (greeting[0] !== 5) return socket.destroy();
		socket.write(Buffer.from([5, 0]));
		await once(socket, 'data');
		seen.push('CONNECT');
		socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
		sockets.push(net.connect(port, '127.0.0.1').on('error', () => {}));
		socket.pipe(sockets.at(-1)).pipe(socket);
	});
	await once(server.listen(0, '127.0.0.1'), 'listening');
	const stop = () => (sockets.forEach((socket) => socket.destroy()), server.close());
	return { url: `socks5://127.0.0.1:${server.address().port}`, seen, stop };
}

module.exports = { startProxy, startSocksProxy };
