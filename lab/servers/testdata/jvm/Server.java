import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.concurrent.atomic.LongAdder;

/**
 * An app on the JDK's HTTP server. It writes by hand what Spring Boot exports through Micrometer by default: a count and
 * a sum with no buckets, and 404s under a uri of their own. Usage: java Server PORT FAULT
 */
public class Server {
    record Timer(LongAdder count, DoubleAdder seconds) {}

    final Map<String, Timer> timers = new ConcurrentHashMap<>();
    final ScheduledExecutorService later = Executors.newScheduledThreadPool(2);
    final String fault;

    Server(String fault) {
        this.fault = fault;
    }

    public static void main(String[] args) throws IOException {
        Server app = new Server(args[1]);
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])), 1024);
        server.createContext("/items/", exchange -> app.serve(exchange, "/items/{id}", 400));
        server.createContext("/search", exchange -> app.serve(exchange, "/search", 600));
        server.createContext("/metrics", exchange -> app.answer(exchange, "/metrics", 200, app.metrics(), System.nanoTime()));
        server.start();
    }

    void serve(HttpExchange exchange, String uri, int millis) {
        long began = System.nanoTime();
        ThreadLocalRandom random = ThreadLocalRandom.current();
        boolean struck = random.nextDouble() < 0.3;
        if (struck && fault.equals("not-found")) {
            answer(exchange, "NOT_FOUND", 404, "not found", began);
        } else if (!struck || !fault.equals("hang")) {
            double took = millis * random.nextDouble(0.9, 1.1) * (fault.equals("slow") ? 1.6 : 1);
            later.schedule(() -> answer(exchange, uri, 200, "ok", began), (long) took, TimeUnit.MILLISECONDS);
        }
    }

    void answer(HttpExchange exchange, String uri, int status, String body, long began) {
        try (exchange) {
            byte[] bytes = body.getBytes();
            exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4");
            exchange.sendResponseHeaders(status, bytes.length);
            exchange.getResponseBody().write(bytes);
        } catch (IOException clientHasGone) {
            return;
        }
        String labels = "{error=\"none\",exception=\"none\",method=\"GET\",outcome=\"" + (status == 200 ? "SUCCESS" : "CLIENT_ERROR")
                + "\",status=\"" + status + "\",uri=\"" + uri + "\"}";
        Timer timer = timers.computeIfAbsent(labels, key -> new Timer(new LongAdder(), new DoubleAdder()));
        timer.count.increment();
        timer.seconds.add((System.nanoTime() - began) / 1e9);
    }

    String metrics() {
        StringBuilder text = new StringBuilder("# TYPE http_server_requests_seconds summary\n");
        timers.forEach((labels, timer) -> text
                .append("http_server_requests_seconds_count" + labels + " " + timer.count.sum() + "\n")
                .append("http_server_requests_seconds_sum" + labels + " " + timer.seconds.sum() + "\n"));
        return text + "process_start_time_seconds " + ManagementFactory.getRuntimeMXBean().getStartTime() / 1e3 + "\n";
    }
}
