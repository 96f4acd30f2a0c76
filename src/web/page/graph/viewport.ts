import { select } from 'd3-selection';
import { zoom, zoomIdentity, type D3ZoomEvent } from 'd3-zoom';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { useSize } from '../parts/size.ts';
import { CARD, type Layout, type Point } from './layout.ts';

const MARGIN = 28;

/** Pans and zooms over a layout. With `isInline` the wheel scrolls the page, unless Ctrl is held. */
export function useViewport(layout: Layout, isInline: boolean) {
  const { ref, width, height } = useSize();
  const [view, setView] = useState<typeof zoomIdentity>();
  const hasMoved = useRef(false);
  const behaviour = useMemo(
    () =>
      zoom<HTMLDivElement, unknown>()
        .clickDistance(4)
        .filter((event: MouseEvent) => !event.button && (event.type !== 'wheel' || !isInline || event.ctrlKey))
        .on('zoom', ({ transform }: D3ZoomEvent<HTMLDivElement, unknown>) => {
          hasMoved.current = true;
          setView(transform);
        }),
    [],
  );
  const surface = () => select(ref.current as HTMLDivElement);

  const fit = () => {
    const k = Math.min(1, (width - 2 * MARGIN) / layout.width, (height - 2 * MARGIN) / layout.height);
    const centred = zoomIdentity.translate((width - k * layout.width) / 2, (height - k * layout.height) / 2).scale(k);
    behaviour.scaleExtent([k / 2, 2]).transform(surface(), centred);
    hasMoved.current = false;
  };
  useLayoutEffect(() => void surface().call(behaviour).on('dblclick.zoom', null), []);
  useLayoutEffect(() => void (hasMoved.current = false), [layout]);
  useLayoutEffect(() => {
    if (width > 2 * MARGIN && height > 2 * MARGIN && !hasMoved.current) fit();
  }, [layout, width, height]);

  /** Whether a card is within this many pixels of the edges. Negative, it must be well inside. */
  const isNear = ({ x, y }: Point, slack: number) => {
    if (!view) return false;
    const [left, top] = view.apply([x, y]);
    return (
      left > -slack &&
      top > -slack &&
      left + CARD.width * view.k < width + slack &&
      top + CARD.height * view.k < height + slack
    );
  };
  return {
    ref,
    view,
    fit,
    isNear,
    zoomBy: (factor: number) => behaviour.scaleBy(surface(), factor),
    panBy: (x: number, y: number) => behaviour.translateBy(surface(), x / (view?.k ?? 1), y / (view?.k ?? 1)),
    centre: ({ x, y }: Point, k = view?.k ?? 1) => {
      behaviour.scaleTo(surface(), k);
      behaviour.translateTo(surface(), x + CARD.width / 2, y + CARD.height / 2);
    },
  };
}
