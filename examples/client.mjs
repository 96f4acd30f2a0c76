// Starts a plan, follows it and approves it: node examples/client.mjs [PROJECT]
import { connect } from 'tidemark';

const tidemark = await connect({ project: process.argv[2] ?? '.', onNotice: console.error });
try {
  const plan = await tidemark.plan('prod');
  for (const { model, change } of plan.changes) console.log(`${model}: ${change}`);
  if (plan.isEmpty) console.log('Nothing to do.');
  else await applyWithApproval(plan);
} finally {
  await tidemark.close();
}

async function applyWithApproval(plan) {
  let shown;
  const onProgress = ({ id, phase }) => {
    if (phase !== shown) console.log(`${id} is ${(shown = phase)}`);
  };
  const handle = await tidemark.apply(plan, { requireApproval: true });
  const { phase, differences } = await handle.wait({ untilApproval: true, onProgress });
  // The tables are built and checked, and readers do not see them yet.
  if (phase === 'awaiting_approval') await handle.approve({ comment: `${differences.length} tables differ` });
  await handle.result({ onProgress });
}
