//! The words of headers and cells, in English, in other European languages, and in Chinese and Japanese.
//!
//! Each is in lower case, with no accents, and a phrase has no spaces. A plural in -s needs no entry.

use super::columns::Role::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// It says what the column holds.
    Noun(Role),
    /// It does so unless a noun stands beside it, as `task` does in "Task deadline".
    Weak(Role),
    /// A letter from the textbooks, which counts only where no word does.
    Symbol(Role),
    /// It could be this, or a result. It is harmless if another column has this role.
    Unsure(Role),
    /// What a column with this word holds does not affect timing.
    Harmless,
    Most,
    Least,
    /// Neither bound, as an average is.
    Other,
    Time,
    Filler,
}

use Meaning::*;

/// Of two columns with one role, that whose word comes first here counts.
#[rustfmt::skip]
pub const WORDS: &[(Meaning, [&str; 3])] = &[
    (Noun(Period), [
        "period periodicity cycletime cycle interval mininterarrival interarrival mit mint iat minseparation recurrence sampletime timestep raster tmin",
        "periode periodendauer zykluszeit zyklus taktzeit abtastzeit intervall abstand zwischenankunftszeit periodicite intervalle tempsdecycle periodo periodicidad periodicidade periodicita intervalo intervallo ciclo tiempodeciclo tempodeciclo tempodiciclo",
        "周期 週期 间隔 間隔 到达间隔 到着間隔 起動間隔 起動周期 执行周期 実行周期 运行周期 调度周期",
    ]),
    (Noun(Rate), [
        "rate frequency freq",
        "frequenz abtastrate frequence cadence frecuencia frequencia frequenza tasa taxa",
        "频率 頻率 周波数 頻度 执行频率 実行頻度 レート",
    ]),
    (Noun(MaxGap), ["maxgap largestgap longestgap tmax", "", ""]),
    (Noun(Wcet), [
        "wcet execution exec computation compute comp cputime cpuburst bursttime runtime processingtime servicetime expectedtime maxtime worstcasetime cost duration cmax",
        "ausfuhrung ausfuehrung laufzeit rechenzeit bearbeitungszeit verarbeitungszeit dauer calcul duree capacite cout ejecucion computo computacion duracion coste costo execucao computacao processamento duracao custo esecuzione computazione calcolo elaborazione durata",
        "执行时间 執行時間 実行時間 运行时间 運行時間 计算时间 計算時間 处理时间 処理時間 耗时",
    ]),
    (Noun(Utilization), [
        "utilization utilisation util load cpuusage",
        "auslastung last charge tauxdutilisation utilizacion carga utilizacao utilizzo utilizzazione carico",
        "利用率 使用率 占用率 负载 负载率 負載 負荷 負荷率",
    ]),
    (Noun(Deadline), [
        "deadline dl ddl maxlatency latencylimit timelimit requiredresponse responsetimelimit responsetimerequirement",
        "frist zeitschranke termin echeance delaicritique delai datelimite plazo tiempolimite fechalimite vencimiento prazo tempolimite scadenza",
        "截止时间 截止時間 截止期 截止期限 截止日期 截止 期限 时限 時限 死线 デッドライン 締切 締め切り 締切り",
    ]),
    (Noun(Offset), [
        "offset phase phasing firstrelease releasetime release arrivaltime activationdate activationtime acttime starttime start initialdelay startdelay",
        "versatz phasenversatz startzeit ankunftszeit decalage dephasage reveil datedactivation fase desfase desplazamiento llegada deslocamento defasagem chegada sfasamento arrivo rilascio",
        "偏移 偏移量 相位 位相 释放时间 到达时间 开始时间 開始時刻 到着時刻 オフセット",
    ]),
    (Noun(Jitter), ["jitter", "gigue fluctuacion", "抖动 抖動 ジッタ ジッター"]),
    (Noun(Suspends), [
        "suspend suspension sslength iowait",
        "suspendierung suspensao sospensione",
        "挂起 自挂起 サスペンド 自己中断",
    ]),
    (Noun(Blocking), [
        "blocking blocked block",
        "blockierung blockier blockade blocage bloqueo bloqueio blocco bloccaggio",
        "阻塞 ブロッキング ブロック",
    ]),
    (Noun(Priority), [
        "priority priorities prio pri prty nice",
        "prioritat prioritaet priorite prioridad prioridade priorita",
        "优先级 優先級 优先权 優先度 優先順位",
    ]),
    (Noun(Section), [
        "criticalsection section cs holdtime held hold",
        "kritischerabschnitt sectioncritique seccioncritica secaocritica seccaocritica sezionecritica",
        "临界区 臨界區 クリティカルセクション",
    ]),
    (Noun(Lock), [
        "lock mutex mutexes semaphore sharedresource spinlock",
        "sperre verrou cerrojo semaforo recursocompartido recursocompartilhado ressourcepartagee risorsacondivisa",
        "锁 互斥锁 互斥量 信号量 共享资源 ロック ミューテックス セマフォ 共有資源",
    ]),
    (Noun(Resource), ["resource", "ressource betriebsmittel recurso risorsa risorse", "资源 資源 リソース"]),
    (Noun(Protocol), ["lockingprotocol lockprotocol protocol", "protokoll protocole protocolo protocollo", "协议 プロトコル"]),
    (Noun(BurstGap), ["burstgap burstspacing burstdistance", "", ""]),
    (Noun(Burst), ["burstcount burstsize burst", "rafale rafaga rajada raffica", "突发 バースト"]),
    (Noun(Mode), ["mode", "modus betriebsart modo modalita", "模式 モード"]),
    (Noun(NonPreemptive), [
        "nonpreemptive nonpreemptible nonpreemptable np",
        "nichtunterbrechbar nonpreemptif noexpulsable naopreemptivo nonprelazionabile",
        "不可抢占 非抢占 ノンプリエンプティブ",
    ]),
    (Noun(Preemptive), [
        "preemptive preemptible preemptable preemption preempt",
        "unterbrechbar verdrangbar praemptiv preemptif expulsable expulsiva apropiativa preemptivo preemptiva prelazionabile prelazione",
        "可抢占 抢占 プリエンプティブ プリエンプション",
    ]),
    (Noun(Cooperative), ["cooperative", "kooperativ cooperatif cooperativa cooperativo", "协作 協調"]),
    (Noun(After), [
        "after predecessor pred triggeredby activatedby dependson dependency dependencies precedence",
        "vorganger vorgaenger predecesseur predecesor predecessora predecessore",
        "前驱 前置任务 依赖 先行タスク",
    ]),
    (Noun(Scheduler), [
        "scheduler policy scheduling sched algorithm",
        "ordonnanceur ordonnancement planificador planificacion escalonador escalonamento schedulazione politica",
        "调度器 调度策略 调度算法 スケジューラ スケジューリング",
    ]),
    (Noun(Communication), ["communication", "kommunikation comunicacion comunicacao comunicazione", "通信方式"]),
    (Noun(Let), ["let logicalexecutiontime", "", ""]),
    (Noun(Reads), ["reads", "liest", ""]),
    (Noun(Writes), ["writes", "schreibt", ""]),
    (Noun(Speed), ["speedfactor speed", "geschwindigkeit vitesse velocidad velocidade velocita", "速度"]),
    (Noun(Budget), ["budget", "presupuesto orcamento", "预算"]),
    (Noun(Members), ["members path sequence", "", ""]),
    (Noun(Age), ["dataage age", "", ""]),
    (Noun(Job), ["jobid arrivalmin releasemin", "", ""]),
    (Noun(Unit), ["unit timescale", "einheit unite unidad unidade unita", "单位 單位 単位"]),
    (Weak(Core), [
        "core cpu affinity processor proc pe processingunit",
        "kern prozessor coeur processeur nucleo procesador processador processore afinidad afinidade affinite affinita",
        "核 核心 内核 处理器 處理器 コア プロセッサ",
    ]),
    (Weak(Component), ["component partition server", "", ""]),
    (Weak(Chain), ["chain", "kette wirkkette chaine cadena cadeia catena", "链 チェーン"]),
    (Weak(Kind), [
        "arrival dispatch activation trigger type kind",
        "typ art aktivierung tipo activacion ativacao attivazione",
        "类型 類型 種類 種別 タイプ 触发方式",
    ]),
    (Weak(Sporadic), ["sporadic", "sporadisch sporadique esporadica sporadico", ""]),
    (Weak(Periodic), ["periodic", "periodisch periodique periodica periodico", ""]),
    (Weak(Interrupt), ["interrupt isr", "interruption interrupcion interrupcao interruzione", "中断 中斷 割り込み 割込み"]),
    (Weak(Name), [
        "name task thread process label runnable function job callback activity handler tid id index idx number num no nr",
        "bezeichnung aufgabe prozess funktion nom tache processus fonction nombre tarea proceso hilo funcion nome tarefa processo funcao compito attivita funzione nummer numero",
        "名称 名稱 名 名前 名字 任务 任務 タスク 线程 进程 スレッド プロセス 编号 序号 番号",
    ]),
    (Symbol(Period), ["t ti", "", ""]),
    (Symbol(Wcet), ["c ci e ei et", "", ""]),
    (Symbol(Deadline), ["d di", "", ""]),
    (Symbol(Priority), ["p pi π", "", ""]),
    (Symbol(Offset), ["o oi φ ϕ phi", "", ""]),
    (Symbol(Jitter), ["j ji", "", ""]),
    (Symbol(Blocking), ["b bi", "", ""]),
    (Symbol(Suspends), ["si", "", ""]),
    (Symbol(Utilization), ["u ui", "", ""]),
    (Symbol(Rate), ["f", "", ""]),
    (Symbol(Name), ["τ tau", "", ""]),
    (Unsure(Deadline), [
        "response latency r ri",
        "antwortzeit reaktionszeit latenz reponse latence respuesta latencia resposta risposta latenza",
        "响应时间 応答時間 延迟",
    ]),
    (Harmless, [
        "bcet acet cmin wcrt bcrt worstcaseresponse slack laxity margin miss missed misses meetsdeadline schedulable result \
         status state verdict observed jobs reaction density hyperperiod stddev std deviation variance samples \
         stack memory mem ram rom flash heap size bytes words address power energy criticality asil sil dal \
         description desc comment note remark owner author version revision date source file line reference ref link \
         color colour seed horizon endtime simulationtime logdir allowedjitter toleratedjitter jittertolerance \
         jitterlimit fixedstart minsr paths cseg sseg unnamed irqnumber vector",
        "beschreibung kommentar bemerkung anmerkung speicher stapel kritikalitat verantwortlich datum commentaire \
         remarque pile memoire criticite descripcion comentario nota observacion observaciones pila memoria criticidad \
         descricao observacao observacoes pilha descrizione commento",
        "描述 说明 备注 栈 堆栈 栈大小 内存 最坏响应时间 説明 備考 スタック メモリ サイズ 最悪応答時間",
    ]),
    (Most, [
        "max maximum maximal worst worstcase wc upper peak longest hi",
        "maximale maximaler schlimmstenfalls pire pirecas maxi maximo maxima peor peorcaso pior piorcaso massimo massima peggiore",
        "最大 最坏 最壞 最坏情况 最差 最长 最悪 最長 上限",
    ]),
    (Least, [
        "min minimum minimal best bestcase bc lower shortest least lo",
        "minimale minimaler mindest meilleur mini minimo minima mejor melhor migliore",
        "最小 最好 最好情况 最短 最良 下限",
    ]),
    (Other, [
        "avg average mean typical median absolute abs",
        "mittlere mittel durchschnitt durchschnittliche typisch absolut moyen moyenne absolue medio media promedio absoluto assoluta",
        "平均 典型 绝对 絶対",
    ]),
    (Time, ["time length len", "zeit zeiten lange temps tiempo tempo tempi", "时间 時間 时长 长度"]),
    (Filler, [
        "relative rel hard soft firm in of the per case is i level value base assigned fixed static initial first self update loop sample \
         sampling control nominal measured estimated est total bound e2e endtoend rt os rtos used uses list timing at on",
        "der des im fall relativ relatif relativa relativo de du la le l en del da do em di della caso cas wert valeur valor \
         valore gemessen gemessene mesure medido misurato",
        "的 の 相对 相対 情况 下 值 値",
    ]),
];

/// What a header with two nouns holds, such as "Period jitter": the first of each pair.
#[rustfmt::skip]
pub const PAIRS: [(Role, Role); 14] = [
    (Deadline, Wcet), (Jitter, Period), (Jitter, Offset), (Offset, Period), (Period, Deadline), (Period, Wcet), (Rate, Wcet),
    (Section, Lock), (Section, Resource), (Section, Wcet), (Lock, Resource), (Priority, Scheduler),
    (Wcet, Budget), (Blocking, Wcet),
];

/// What `Least` and `Most` make of a role. None is a column that does not bound anything.
pub const BOUNDS: [(Role, [Option<Role>; 2]); 8] = [
    (Period, [Some(Period), Some(MaxGap)]),
    (Rate, [None, Some(Rate)]),
    (Wcet, [None, Some(Wcet)]),
    (Utilization, [None, Some(Utilization)]),
    (Jitter, [None, Some(Jitter)]),
    (Suspends, [None, Some(Suspends)]),
    (Blocking, [None, Some(Blocking)]),
    (Section, [None, Some(Section)]),
];

/// Words for a period that is only a least gap.
pub const LEAST_GAPS: &str =
    "mininterarrival interarrival mit mint iat minseparation tmin zwischenankunftszeit 到达间隔 到着間隔";

// The words of cells follow.

pub const NOTHING: &str = "- -- --- – — / n/a na n.a. none null nil nan ~ keine kein aucun aucune ninguno nenhum nessuno 无 なし 無";
/// A value that exists, and that the table's author did not know.
pub const NOT_KNOWN: &str = "? ?? ??? tbd tbc todo unknown unbekannt inconnu desconocido 待定 未定 不明";
pub const ENDLESS: &str = "inf infinity infinite .inf ∞ unbounded";
/// A deadline that is the period.
pub const IMPLICIT: &str = "implicit period =period t =t";
pub const YES: &str = "yes y true 1 x ✓ ✔ on ja j wahr oui vrai si sim verdadero verdadeiro vero 是 はい ○";
pub const NO: &str = "no n false 0 off nein falsch non faux nao falso 否 いいえ ×";
/// A total starts with one of the first, or is just one of the second.
pub const TOTALS: &str = "total totals subtotal totale summe gesamt zwischensumme 合计 总计 小计 合計 小計";
pub const SUMMARIES: &str =
    "sum average avg mean max min mittelwert somme moyenne suma promedio soma media somma 平均";

/// A cell of each kind starts with one of these.
pub const HANDLERS: &str = "isr irq interrup interruz handler 中断 中斷 割り込み 割込";
pub const SPORADIC: &str = "sporad esporad aperiod event evenement ereignis async acyclic azyklisch nonperiodic 偶发 非周期 事件 散発 イベント";
pub const PERIODIC: &str = "period cyclic cyclique ciclic zyklisch timer task thread 周期 週期";
pub const NON_PREEMPTIVE: &str = "non np nicht nao 不可 非抢占 ノン";
pub const PREEMPTIVE: &str = "pre praempt full unterbrechbar 可抢占 抢占 プリエンプ";
pub const COOPERATIVE: &str = "coop koop 协作 協調";
/// A name of each kind has one of these in it.
pub const CORES: &str = "core cpu proc ecu kern coeur nucleo 核 コア";
pub const LOCKS: &str = "mutex mtx lock sem 锁 ロック";

/// Priorities, from the least urgent to the most.
pub const LEVELS: [&str; 11] = [
    "idle background leerlauf 空闲 アイドル",
    "lowest verylow min niedrigste sehrniedrig tresbasse muybaja muitobaixa moltobassa minima 最低",
    "low l lo niedrig gering basse bas faible baja bajo baixa baixo bassa basso 低",
    "belownormal mediumlow lowmedium",
    "medium m med mid middle normal mittel moyenne moyen normale media medio 中 普通 中等",
    "abovenormal mediumhigh highmedium",
    "high h hi hoch haute haut elevee alta alto 高",
    "veryhigh sehrhoch treshaute muyalta muitoalta moltoalta",
    "highest top hochste maxima massima 最高",
    "critical realtime urgent kritisch critique critica 紧急 緊急",
    "max",
];
/// What an RTOS puts around such a word, as in `osPriorityHigh` or `tskIDLE_PRIORITY`.
pub const AROUND_LEVELS: &str = "ospriority priorities priority prio config tsk";
/// How the words start that name the two ends of a scale, in a text such as "1 = highest".
pub const ENDS: [&str; 2] = [
    "low small less least min niedrig klein gering bas faible petit moins baj menor menos baix 小 低",
    "high larg big great more most max top first urgent hoch hoh gross wichtig haut grand fort elev alt mayor maior maggior massim 大 高",
];

pub fn is_one_of(words: &str, text: &str) -> bool {
    words.split(' ').any(|word| word == text)
}

pub fn starts_with_one_of(words: &str, text: &str) -> bool {
    words.split(' ').any(|word| text.starts_with(word))
}

pub fn has_one_of(words: &str, text: &str) -> bool {
    words.split(' ').any(|word| text.contains(word))
}
