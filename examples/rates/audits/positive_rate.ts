import { defineCheck } from 'tidemark';

export default defineCheck({ name: 'positive_rate', model: 'finance.rates', row: ({ rate }) => Number(rate) > 0 });
