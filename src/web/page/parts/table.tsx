import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { count } from '../format.ts';

/** Shows a long list a page at a time. */
export function usePaged<Item>(items: readonly Item[], size = 50) {
  const [pages, setPages] = useState(1);
  const left = items.length - pages * size;
  return {
    shown: items.slice(0, pages * size),
    more: left > 0 && (
      <button class="more" onClick={() => setPages(pages * 2)}>
        Show more ({count(left)} left)
      </button>
    ),
  };
}

interface TableProps<Row> {
  /** A title that begins with # is that of a column of numbers. */
  readonly columns: readonly string[];
  readonly rows: readonly Row[];
  readonly cells: (row: Row) => readonly ComponentChildren[];
  readonly keyOf?: (row: Row) => string;
  readonly size?: number;
  /** The titles are users' text, and the cells their data. */
  readonly isData?: boolean;
}

export function Table<Row>({ columns, rows, cells, keyOf, size, isData }: TableProps<Row>) {
  const { shown, more } = usePaged(rows, size);
  const drawn = shown.map((row) => ({ key: keyOf?.(row), values: cells(row) }));
  // A heading over nothing, such as Description where no column has one, only takes room.
  const used = [...columns.keys()].filter((i) => isData ?? drawn.some(({ values }) => values[i]));
  const classOf = (i: number) => (!isData && columns[i]?.startsWith('#') ? 'number' : undefined);
  return (
    <div class="scroll">
      <table class={isData ? 'data' : undefined}>
        <thead>
          <tr>
            {used.map((i) => (
              <th key={i} scope="col" class={classOf(i)}>
                {columns[i]?.slice(classOf(i) ? 1 : 0)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {drawn.map(({ key, values }, position) => (
            <tr key={key ?? position}>
              {used.map((i) => (
                <td key={i} class={classOf(i)}>
                  {values[i]}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}

/** Rows of the warehouse, as PostgreSQL printed them. */
export function Rows({ columns, rows }: { columns: readonly string[]; rows: readonly (readonly (string | null)[])[] }) {
  const cells = (row: (typeof rows)[number]) => row.map((value) => value ?? <i class="muted">NULL</i>);
  return <Table isData columns={columns} rows={rows} cells={cells} size={20} />;
}
