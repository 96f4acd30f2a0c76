import { randomUUID } from 'node:crypto';
import { open, rm, type FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { required } from '../errors.ts';
import type { Code } from '../model/code.ts';
import type { Column } from '../model/definition.ts';
import { sql, type Sql } from '../sql/text.ts';
import { isTransient, SqlError } from '../warehouse/errors.ts';
import { columnList } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { CodeFailed } from './runner.ts';

/** Whole rows in the text format of COPY. */
export interface Chunk {
  readonly position: number;
  readonly bytes: number;
  readonly rows: number;
}

/** Rows on their way to a batch. The file has no name, so it goes with the worker however that ends. */
export class Spool {
  #file?: FileHandle;
  #size = 0;

  async add(data: string, rows: number): Promise<Chunk> {
    if (!this.#file) {
      const path = join(tmpdir(), `tidemark-${randomUUID()}`);
      this.#file = await open(path, 'ax+', 0o600);
      await rm(path);
    }
    const buffer = Buffer.from(data);
    const chunk = { position: this.#size, bytes: buffer.length, rows };
    this.#size += buffer.length;
    await this.#file.appendFile(buffer);
    return chunk;
  }

  /** Gives the number of rows. */
  async copy(tx: Transaction, chunks: readonly Chunk[], table: Sql, columns: readonly Column[], code: Code) {
    let copied = 0;
    for (const { position, bytes, rows } of chunks) {
      const { buffer } = await required(this.#file, 'spool').read(Buffer.allocUnsafe(bytes), 0, bytes, position);
      try {
        await tx.copy(sql`COPY ${table} (${columnList(columns)}) FROM STDIN`, buffer.toString());
      } catch (error) {
        if (!(error instanceof SqlError) || isTransient(error)) throw error;
        const { where: context = '', message, detail } = error.reported;
        const [, line, rest = ''] = /^COPY .*?, line (\d+)(.*)/m.exec(context) ?? [];
        if (!line) throw error;
        const field = columns.find(({ name }) => rest.startsWith(`, column ${name}:`));
        const where = `row ${copied + Number(line)}${field ? `, field ${field.name}` : ''}`;
        const { file } = code;
        throw new CodeFailed({
          file,
          line: code.line,
          where,
          message: [message, detail ?? []].flat().join('. '),
          isFinal: true,
        });
      }
      copied += rows;
    }
    return copied;
  }

  /** It can be used again. */
  async clear(): Promise<void> {
    const file = this.#file;
    [this.#file, this.#size] = [undefined, 0];
    await file?.close();
  }
}
