import { useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import { Link } from 'wouter-preact';
import { navigate, usePathname } from 'wouter-preact/use-browser-location';
import { plural } from '../../words.ts';
import { SiteContext, to, toJob, useParams, useSite } from './address.ts';
import { AssetView } from './asset/asset-view.tsx';
import { AssetsView } from './assets/assets-view.tsx';
import { JobView } from './job/job-view.tsx';
import { Badge, Patterns } from './parts/marks.tsx';
import { Empty, Loaded, Note } from './parts/states.tsx';
import { QualityView } from './quality/quality-view.tsx';
import { RunsView } from './runs/runs-view.tsx';
import { useRead, type Answer } from './server.ts';

const SECTIONS = { assets: 'Assets', plans: 'Plans', quality: 'Quality', runs: 'Runs and schedules' };

export function App() {
  const site = useRead('site', {}, 5000);
  const path = usePathname();
  const { env } = useParams();
  const [, first, name] = path.split('/');
  const section = first || 'assets';
  const main = useRef<HTMLElement>(null);
  const firstPath = useRef<string | null>(path);
  useEffect(() => {
    if (firstPath.current === path) return;
    firstPath.current = null;
    main.current?.focus();
    main.current?.scrollTo(0, 0);
  }, [path]);

  return (
    <>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <header class="top">
        <Link class="brand" href={to('/assets')}>
          <img src="/static/icon.svg" alt="" /> tidemark
        </Link>
        <nav aria-label="Views">
          {Object.entries(SECTIONS).map(([key, title]) => (
            <Link key={key} href={to(`/${key}`)} aria-current={key === section ? 'page' : undefined}>
              {title}
            </Link>
          ))}
        </nav>
        {site.data && <SiteControls site={site.data} />}
      </header>
      <main id="main" tabIndex={-1} ref={main}>
        <Loaded reading={site} isQuiet>
          {(data) => (
            <SiteContext.Provider value={data}>
              <View key={`${path} ${env ?? ''}`} section={section} name={name} />
            </SiteContext.Provider>
          )}
        </Loaded>
      </main>
      <Patterns />
    </>
  );
}

function SiteControls({ site }: { site: Answer<'site'> }) {
  const { env = site.defaultEnvironment } = useParams();
  const names = [...new Set([...site.environments.map(({ name }) => name), env])];
  const [first, second] = site.waiting;
  return (
    <div class="row site">
      {first && (
        <Link href={second ? to('/plans') : toJob(first.id)}>
          <Badge state="awaiting_approval" label={`${plural(site.waiting.length, 'plan')} to review`} />
        </Link>
      )}
      {site.readOnly && <Badge state="readOnly" />}
      <span class="muted">{site.project} /</span>
      <select
        aria-label="Environment"
        value={env}
        onChange={({ currentTarget }) => navigate(to(location.pathname, { env: currentTarget.value }))}
      >
        {names.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </div>
  );
}

function View({ section, name }: { section: string; name?: string }) {
  const { environments, env } = useSite();
  const [fault] = useErrorBoundary() as [Error | undefined, unknown];
  if (fault) return <Note tone="bad">This view could not be shown: {fault.message}</Note>;
  if (section === 'plans' || section === 'runs')
    return name ? <JobView id={decodeURIComponent(name)} /> : <RunsView onlyPlans={section === 'plans'} />;
  if (section !== 'assets' && section !== 'quality')
    return (
      <Empty title="There is no such page">
        <Link href={to('/assets')}>Go to the assets</Link>
      </Empty>
    );
  if (!environments.some((known) => known.name === env))
    return (
      <Empty title={`Nothing is deployed to ${env} yet`}>
        Run <code>tidemark plan {env}</code>, and its models will show here.
      </Empty>
    );
  if (section === 'quality') return <QualityView />;
  return name ? <AssetView name={decodeURIComponent(name)} /> : <AssetsView />;
}
