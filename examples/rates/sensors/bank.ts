import { defineSensor } from 'tidemark';

interface Status {
  closed: string;
  corrections: { id: number; day: string }[];
}

export default defineSensor({
  name: 'bank',
  models: ['finance.rates'],
  holds: true,
  every: '2 seconds',

  async evaluate({ cursor, resources, signal }) {
    const { closed, corrections } = await resources.bank.get<Status>(`/status?after=${cursor ?? 0}`, signal);
    return {
      readyUntil: closed,
      restatements: corrections.map(({ id, day }) => ({ key: `correction ${id}`, start: day, end: day })),
      cursor: corrections.at(-1)?.id.toString(),
    };
  },
});
