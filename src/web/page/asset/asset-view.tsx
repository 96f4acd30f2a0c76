import { Link } from 'wouter-preact';
import type { Asset } from '../../../index.ts';
import { UTC } from '../../../time/zone.ts';
import { here, to, useParams, useSite, useTitle } from '../address.ts';
import { kindWords, sentence, through } from '../format.ts';
import { Failure } from '../job/checks.tsx';
import { Code } from '../parts/code.tsx';
import { Card, Facts, JobLink, Time } from '../parts/layout.tsx';
import { Badge } from '../parts/marks.tsx';
import { Loaded } from '../parts/states.tsx';
import { useRead } from '../server.ts';
import { Columns, Contract, Eras, Neighbours } from './definition.tsx';
import { Batches, Charts } from './history.tsx';
import { Intervals, Restatement } from './intervals.tsx';
import { Materializations } from './materializations.tsx';

export function AssetView({ name }: { name: string }) {
  useTitle(name);
  const reading = useRead('asset', { env: useSite().env, name }, 4000);
  return (
    <div class="page">
      <Loaded reading={reading}>{(asset) => <Details asset={asset} />}</Loaded>
    </div>
  );
}

function Details({ asset }: { asset: Asset }) {
  const { name, definition, failure, kind } = asset;
  const zone = definition?.timeZone ?? UTC;
  const isWhole = useParams().restate === 'all';
  return (
    <>
      <header class="heading">
        <div class="row">
          <h1>{name}</h1>
          <Badge state={asset.health ?? 'source'} />
          <Link class="button push" href={to('/assets', { focus: name, asset: name })}>
            Show on the graph
          </Link>
          {!['VIEW', 'SEED', 'AUDIT'].includes(kind) && (
            <Link class="button" href={here({ restate: isWhole ? undefined : 'all' })}>
              {isWhole ? 'Close the preview' : 'Preview a full restatement'}
            </Link>
          )}
        </div>
        {definition?.description && <p>{definition.description}</p>}
        <Facts
          facts={{
            Kind: definition && kindWords(kind),
            Schedule: definition && kind !== 'SEED' && <code>{definition.cron}</code>,
            Interval: definition && asset.counts && `${sentence(definition.unit)}, ${zone}`,
            'Done through': asset.doneUntil && through(asset.doneUntil, zone),
            'Last written': asset.batches[0] && <Time iso={asset.batches[0].finishedAt} />,
            Group: asset.group && <Link href={to('/assets', { group: asset.group })}>{asset.group}</Link>,
            Owner: asset.owner,
            Tags: asset.tags.join(', '),
          }}
        />
      </header>
      {isWhole && <Restatement name={name} title="all of its history" />}
      {failure && (
        <Card
          title="Why it is failing"
          aside={
            <>
              <JobLink id={failure.jobId} /> <Time iso={failure.at} />
            </>
          }
        >
          <Failure failure={failure} />
        </Card>
      )}
      {definition && asset.counts && <Intervals asset={asset} definition={definition} />}
      {asset.batches.length > 0 && <Charts asset={asset} zone={zone} />}
      {definition?.isCode && <Materializations name={name} zone={zone} />}
      <div class="pair">
        <div class="stack">
          <Columns asset={asset} />
          {(definition ?? asset.contract) && <Contract asset={asset} />}
          {definition && <Neighbours asset={asset} />}
        </div>
        <div class="stack">
          {definition ? (
            <Card title="Definition" aside={<code>{definition.file}</code>}>
              <Code text={definition.text} isSql={!definition.isCode} />
            </Card>
          ) : (
            <Neighbours asset={asset} />
          )}
          {asset.eras.length > 0 && <Eras asset={asset} zone={zone} />}
        </div>
      </div>
      {asset.batches.length > 0 && <Batches asset={asset} zone={zone} />}
    </>
  );
}
