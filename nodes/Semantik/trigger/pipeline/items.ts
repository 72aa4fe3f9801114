import type { IDataObject } from 'n8n-workflow';
import type { SearchResult } from '../../api/client';
import type { Settings } from '../settings';
import type { Source } from '../state/entries';

/** A search's result in the shape of a match. */
export function matchOf(result: SearchResult, { includeContent }: Settings): IDataObject {
	const { message_id, score, vector, content, metadata } = result;
	return {
		message_id,
		score,
		...(vector && { vector }),
		...(includeContent && {
			content: content ?? '',
			metadata: metadata ?? {},
			content_missing: false,
		}),
	};
}

/** What the workflow gets of a match. */
export const itemOf = (
	json: IDataObject,
	{ target, semql }: Source,
	settings: Settings,
): IDataObject => ({
	...json,
	...(settings.version >= 1.2 && { namespace: target.namespace }),
	...(settings.includeQuery && { query: semql }),
});
