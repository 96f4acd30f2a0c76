// What a view shows is in its address, so that it can be bookmarked, reloaded and gone back to.
import { createContext } from 'preact';
import { useContext, useEffect } from 'preact/hooks';
import { navigate, useSearch } from 'wouter-preact/use-browser-location';
import { required } from '../../errors.ts';
import { queryOf, type Answer } from './server.ts';

export type Params = Readonly<Partial<Record<string, string>>>;

export function useParams(): Params {
  return Object.fromEntries(new URLSearchParams(useSearch()));
}

const currentParams = (): Params => Object.fromEntries(new URLSearchParams(location.search));

/** This view's address, with some parameters changed. Undefined removes one. */
export const here = (changed: Params) => location.pathname + queryOf({ ...currentParams(), ...changed });

export function setParams(changed: Params, { replace = true } = {}): void {
  navigate(here(changed), { replace });
}

/** Another view's address, in the same environment. */
export const to = (path: string, params: Params = {}) => path + queryOf({ env: currentParams().env, ...params });

export const toAsset = (name: string, params?: Params) => to(`/assets/${encodeURIComponent(name)}`, params);

export const toJob = (id: string) => to(`/${id.startsWith('plan') ? 'plans' : 'runs'}/${encodeURIComponent(id)}`);

export const SiteContext = createContext<Answer<'site'> | undefined>(undefined);

export function useSite() {
  const site = required(useContext(SiteContext), 'site');
  return { ...site, env: useParams().env ?? site.defaultEnvironment };
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · tidemark`;
  }, [title]);
}
