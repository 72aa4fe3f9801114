// Labelled tickets from a folder of CSV files, split with a seed.
const fs = require('node:fs');
const path = require('node:path');
const { seeded } = require('../../support/random');

/** A cell, in quotes or not, and what ends it. */
const CELL = /(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r?\n|$)/gy;

function readCsv(file) {
	const lines = [[]];
	const text = fs
		.readFileSync(file, 'utf8')
		.replace(/^\uFEFF/, '')
		.trimEnd();
	for (const [, quoted, plain, end] of text.matchAll(CELL)) {
		lines.at(-1).push((quoted?.replaceAll('""', '"') ?? plain).trim());
		if (end === '') break;
		if (end !== ',') lines.push([]);
	}
	const names = lines.shift().map((name) => name.toLowerCase());
	if (!names.includes('text') || !names.includes('team'))
		throw new Error(
			`${file} needs the columns text and team, with commas between. It has: ${names}`,
		);
	return lines.map((cells) => Object.fromEntries(names.map((name, index) => [name, cells[index]])));
}

function shuffled(all, seed) {
	const { below } = seeded(seed);
	const result = [...all];
	for (let last = result.length - 1; last > 0; last--) {
		const other = below(last + 1);
		[result[last], result[other]] = [result[other], result[last]];
	}
	return result;
}

/**
 * Each file's tickets, without repeats. A row with no team is a stray, which is nobody's job. The rows
 * are cut in two halves: every default was chosen on `choice`, and the benchmark reports on `report`.
 */
function readSets(folder, half = 'report') {
	const files = fs.readdirSync(folder).filter((name) => name.endsWith('.csv'));
	if (files.length === 0) throw new Error(`${folder} has no CSV file`);
	return files.map((file) => {
		const rows = readCsv(path.join(folder, file)).filter(({ text }) => text);
		const byText = new Map(rows.map((row) => [row.text.toLowerCase().replace(/\s+/g, ' '), row]));
		const own = shuffled(byText.values(), 1).filter(
			(_, index) => index % 2 === Number(half === 'report'),
		);
		return {
			name: path.basename(file, '.csv'),
			tickets: own.filter(({ team }) => team),
			strays: own.filter(({ team }) => !team),
		};
	});
}

const teamsOf = (tickets) => [...new Set(tickets.map(({ team }) => team))].sort();

/** `count` tickets of each team. Each `draw` gives others. */
const fewOfEachTeam = (tickets, count, draw) =>
	teamsOf(tickets).flatMap((name) =>
		tickets.filter(({ team }) => team === name).slice(count * draw, count * (draw + 1)),
	);

module.exports = { fewOfEachTeam, readSets, teamsOf };
