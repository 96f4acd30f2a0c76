import { fail, type Place } from '../errors.ts';
import { isTransient, SqlError } from '../warehouse/errors.ts';

const READ_ONLY_TRANSACTION = '25006';
const WRONG_COLUMN_OR_TYPE = /^42(703|883|804)$/;

/** The test or its model is to blame, and not the server. */
export function isFault(error: unknown): error is SqlError {
  return error instanceof SqlError && (error.code === READ_ONLY_TRANSACTION || !isTransient(error));
}

/** Names a line of the test, and that of the model too where the statement was the model's. */
export function explainFault(error: unknown, test: Place, origin: Place = test): never {
  if (!isFault(error)) throw error;
  const { message, hint, detail, position } = error.reported;
  const place = (position === undefined ? undefined : error.place) ?? origin;
  if (!/\.sql$/i.test(place.file)) return fail(place, message, detail ?? hint);
  const remedy = WRONG_COLUMN_OR_TYPE.test(error.code)
    ? 'If an input lacks a column or has the wrong type, declare it under columns or in external_models.yaml.'
    : hint;
  return fail(test, `${message} (${place.file}:${place.line})`, remedy);
}
