// An Express app, measured by prom-client through its usual middleware. Usage: node server.js PORT FAULT
const express = require('express');
const promBundle = require('express-prom-bundle');

const [port, fault] = process.argv.slice(2);
const app = express();
app.use(promBundle({ includeMethod: true, includePath: true, promClient: { collectDefaultMetrics: {} } }));

const answerAfter = (millis) => (request, response, next) => {
  const struck = Math.random() < 0.3;
  if (struck && fault === 'not-found') return next();
  if (struck && fault === 'hang') return;
  const took = millis * (0.9 + 0.2 * Math.random()) * (fault === 'slow' ? 1.6 : 1);
  setTimeout(() => response.send('ok'), took);
};
app.get('/items/:id', answerAfter(400));
app.get('/search', answerAfter(600));
app.listen(port, '127.0.0.1');
