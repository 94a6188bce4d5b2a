import com.mchange.v2.c3p0.ComboPooledDataSource;
import com.mchange.v2.sql.filter.FilterConnection;
import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Array;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.sql.*;
import java.util.*;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import org.apache.commons.dbcp2.BasicDataSource;

/**
 * Plays getConnection and close on the JDBC pool that its argument names, with {@link Driver}'s
 * threads and protocol. HikariCP keeps its defaults, and the others do no validation at all.
 */
public final class DataSources {
    static final String URL = "jdbc:stub";

    record Pool(DataSource source, AutoCloseable closer) {}

    public static void main(String[] arguments) throws Exception {
        DriverManager.registerDriver(new StubDriver());
        Pool sample = open(arguments[0], 1);
        var jar = sample.source.getClass().getProtectionDomain().getCodeSource().getLocation();
        System.out.println(Path.of(jar.toURI()).toRealPath().getFileName() + " on Java " + Runtime.version());
        sample.closer.close();
        var requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null; ) {
            var fields = Arrays.stream(line.split("&")).map(field -> field.split("="));
            System.out.println(play(arguments[0], new Driver(fields.collect(Collectors.toMap(f -> f[0], f -> f[1])))));
        }
    }

    static String play(String name, Driver workload) throws Exception {
        if (!workload.op.equals("Borrow") || !workload.hold.equals("Nothing")) return null;
        Pool pool = open(name, workload.entries);
        try (var closer = pool.closer) {
            var all = new ArrayList<Connection>();
            while (all.size() < workload.entries) all.add(pool.source.getConnection());
            for (var connection : all) connection.close();
            long before = StubConnection.slowCalls.get();
            String round = workload.onThreads(n -> waits -> cycles(pool.source));
            if (StubConnection.slowCalls.get() - before > 10L * workload.entries) {
                throw new IllegalStateException(name + " keeps calling " + StubConnection.lastSlowCall);
            }
            return round;
        }
    }

    static final int CHUNK = 32;

    static int cycles(DataSource source) throws SQLException {
        for (int i = 0; i < CHUNK; i++) source.getConnection().close();
        return CHUNK;
    }

    static Pool open(String name, int size) throws Exception {
        switch (name) {
            case "HikariCP": {
                var config = new HikariConfig();
                config.setJdbcUrl(URL);
                config.setMaximumPoolSize(size);
                // Built from a config, it skips a volatile read on each call.
                var source = new HikariDataSource(config);
                return new Pool(source, source);
            }
            case "Tomcat": {
                var source = new org.apache.tomcat.jdbc.pool.DataSource();
                source.setUrl(URL);
                source.setDriverClassName(StubDriver.class.getName());
                source.setUsername("");
                source.setPassword("");
                source.setInitialSize(size);
                source.setMinIdle(size);
                source.setMaxIdle(size);
                source.setMaxActive(size);
                source.setFairQueue(false);
                source.setJmxEnabled(false);
                source.setUseStatementFacade(false);
                source.setUseDisposableConnectionFacade(false);
                return new Pool(source, source::close);
            }
            case "DBCP2": {
                var source = new BasicDataSource();
                source.setUrl(URL);
                source.setMaxIdle(size);
                source.setMaxTotal(size);
                source.setTestOnBorrow(false);
                source.setRollbackOnReturn(false);
                source.setAutoCommitOnReturn(false);
                return new Pool(source, source);
            }
            case "c3p0": {
                System.setProperty("com.mchange.v2.log.MLog", "com.mchange.v2.log.FallbackMLog");
                System.setProperty("com.mchange.v2.log.FallbackMLog.DEFAULT_CUTOFF_LEVEL", "SEVERE");
                var source = new ComboPooledDataSource();
                source.setJdbcUrl(URL);
                source.setInitialPoolSize(size);
                source.setMinPoolSize(size);
                source.setMaxPoolSize(size);
                source.setForceIgnoreUnresolvedTransactions(true);
                return new Pool(source, source::close);
            }
            default: throw new IllegalArgumentException("no pool is called " + name);
        }
    }

    /**
     * Whatever a pool calls on each cycle is a plain method here, so that the driver costs none of
     * them anything. The rest is answered by reflection, and a round that leans on that fails.
     */
    static final class StubConnection extends FilterConnection {
        static final AtomicLong slowCalls = new AtomicLong();
        static volatile String lastSlowCall;

        StubConnection() { super(blank(Connection.class)); }

        static <T> T blank(Class<T> type) {
            return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (self, method, arguments) -> {
                slowCalls.incrementAndGet();
                lastSlowCall = method.getName();
                Class<?> result = method.getReturnType();
                if (result == void.class) return null;
                return result.isInterface() ? blank(result) : Array.get(Array.newInstance(result, 1), 0);
            }));
        }

        public boolean isClosed() { return false; }
        public boolean isValid(int seconds) { return true; }
        public boolean isReadOnly() { return false; }
        public boolean getAutoCommit() { return true; }
        public int getTransactionIsolation() { return TRANSACTION_READ_COMMITTED; }
        public int getNetworkTimeout() { return 0; }
        public void setNetworkTimeout(Executor executor, int millis) {}
        public SQLWarning getWarnings() { return null; }
        public void clearWarnings() {}
    }

    public static final class StubDriver implements java.sql.Driver {
        public Connection connect(String url, Properties info) { return new StubConnection(); }
        public boolean acceptsURL(String url) { return url.equals(URL); }
        public DriverPropertyInfo[] getPropertyInfo(String url, Properties info) { return new DriverPropertyInfo[0]; }
        public int getMajorVersion() { return 1; }
        public int getMinorVersion() { return 0; }
        public boolean jdbcCompliant() { return false; }
        public java.util.logging.Logger getParentLogger() { return java.util.logging.Logger.getGlobal(); }
    }
}
