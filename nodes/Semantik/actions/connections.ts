import type { ICredentialDataDecryptedObject, IExecuteFunctions } from 'n8n-workflow';
import { clientFor, type Use } from '../api/accounts';
import type { Client, Target } from '../api/client';
import { readCredentialType } from '../fields/connection';
import { readOwnTarget, targetOptions } from '../fields/target';
import { toConnection } from '../host/connection';
import { credentialVaries } from '../host/internals';
import type { Parameters } from '../host/parameters';
import { toTarget } from '../host/target';
import type { Loop } from './loop';

const TARGET_PATHS = targetOptions.map(({ path }) => path);

/** Where an item goes, by its own credential. */
export interface ItemConnection {
	/** The same for the same key and address, and no secret. */
	accountId: string;
	server: string;
	client: Client;
	target(item: number): Target;
}

type Values = ICredentialDataDecryptedObject;

/**
 * A credential's fields may be expressions of the item, and a read takes far longer than a request.
 * So each item's is read only if one is. The result throws for an item whose credential is bad.
 */
export async function readConnections(
	context: IExecuteFunctions,
	parameters: Parameters,
	loop: Loop,
	use: Pick<Use, 'clock' | 'signal' | 'cut'>,
): Promise<(item: number) => ItemConnection> {
	const type = readCredentialType(parameters);
	const count = context.getInputData().length;
	const read = async (item: number): Promise<Values> => await context.getCredentials(type, item);
	const known = new Map<string, ItemConnection>();

	function connect(values: Values): ItemConnection {
		const key = JSON.stringify(values);
		if (known.has(key)) return known.get(key)!;
		const { defaults, account, egress } = toConnection(context, type, values);
		const connection: ItemConnection = {
			accountId: `${account.auth.id} ${account.baseUrl}`,
			server: account.baseUrl,
			client: clientFor({ account, egress, ...use }),
			target: (item) =>
				parameters.once(defaults, TARGET_PATHS, () =>
					toTarget(defaults, readOwnTarget(parameters, item)),
				),
		};
		known.set(key, connection);
		return connection;
	}

	if (count === 1 || !(await credentialVaries(context, type))) {
		const connection = connect(await read(0));
		return () => connection;
	}

	const byItem: Array<ItemConnection | { error: unknown }> = [];
	await loop.each(count, async (item) => {
		byItem[item] = await read(item)
			.then(connect)
			.catch((error: unknown) => ({ error }));
	});
	return (item) => {
		const connection = byItem[item];
		if ('error' in connection) throw connection.error;
		return connection;
	};
}
