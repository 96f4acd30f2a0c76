import 'uplot/dist/uPlot.min.css';
import './styles/base.css';
import './styles/parts.css';
import './styles/graph.css';
import './styles/views.css';
import { render } from 'preact';
import { App } from './app.tsx';
import { takeToken } from './server.ts';

takeToken();
render(<App />, document.body);
